//! `derot export`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use derot_agents::Log;
use derot_app::app::App;
use derot_app::session::{scan, select};
use derot_app::terminal;
use derot_store::cache::Cache;
use derot_store::config::Span;
use derot_store::write::Keep;
use derot_text::text::count;

use crate::export::{metrics, otlp, prometheus, rows, serve};

#[derive(clap::Args)]
pub struct Args {
    /// Logs, or folders to search for logs [default: every project's sessions]
    path: Vec<PathBuf>,
    /// Every project's sessions, as is the default
    #[arg(long, conflicts_with = "path")]
    all: bool,
    /// What to print
    #[arg(long, value_enum, default_value_t = Format::Prometheus)]
    format: Format,
    /// The file to replace [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Serve /metrics for Prometheus at a port of this machine alone, or at ADDRESS:PORT
    #[arg(long, value_name = "PORT", num_args = 0..=1, default_missing_value = "9468", value_parser = address)]
    #[arg(conflicts_with_all = ["output", "format", "otlp"])]
    listen: Option<SocketAddr>,
    /// Send the metrics once to an OTLP/HTTP receiver; OTEL_EXPORTER_OTLP_HEADERS is honoured
    #[arg(long, value_name = "URL", conflicts_with = "output")]
    otlp: Option<String>,
    /// How lately a log must have been written for its session to be live [default: 10m; any age, for paths]
    #[arg(long, value_name = "TIME")]
    live: Option<Span>,
    /// Also count signals that are still in preview
    #[arg(long)]
    preview: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// Metrics as Prometheus text
    Prometheus,
    /// The same as an OTLP request in JSON
    Otlp,
    /// A line of JSON for each request
    Ndjson,
    /// Prometheus rules for the standard thresholds
    Alerts,
    /// A Grafana dashboard
    Dashboard,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    app.here.checked_config()?;
    if let Some(address) = args.listen {
        logs(app, args)?;
        // Each scrape has its own clock, and reads the config anew.
        serve::forever(address, || {
            Ok(prometheus::text(&measure(&App::capture(app.profile)?, args)?))
        })?;
    } else if let Some(url) = &args.otlp {
        ensure!(
            matches!(args.format, Format::Prometheus | Format::Otlp),
            "--otlp sends metrics, and no other format"
        );
        let metrics = measure(app, args)?;
        otlp::send(url, &otlp::request(&metrics, app.now), &app.env)?;
        terminal::note(&format!(
            "sent {}",
            count(metrics.iter().map(|it| it.points.len()).sum::<usize>(), "data point")
        ));
    } else {
        let to = args.output.as_deref();
        let save = |text: &str| terminal::save(to, text, Keep::Shared);
        match args.format {
            Format::Prometheus => save(&prometheus::text(&measure(app, args)?)),
            Format::Otlp => save(&format!("{}\n", otlp::request(&measure(app, args)?, app.now))),
            Format::Ndjson => {
                let sessions = rows::read(app, &logs(app, args)?, args.preview);
                terminal::save_with(to, &|out| rows::write(&sessions, out), Keep::Shared)
            }
            Format::Alerts => save(include_str!("../export/alerts.yml")),
            Format::Dashboard => save(include_str!("../export/dashboard.json")),
        }?;
    }
    Ok(())
}

fn logs(app: &App, args: &Args) -> Result<Vec<Log>> {
    let logs =
        if args.path.is_empty() { select::discover(app, None) } else { select::at(&args.path)? };
    if logs.is_empty() && args.listen.is_none() {
        terminal::warn("found no session log");
    }
    Ok(logs)
}

fn measure(app: &App, args: &Args) -> Result<Vec<metrics::Metric>> {
    let live = args.live.map(|span| span.0).or(args.path.is_empty().then_some(select::LIVE));
    let sessions =
        scan::scan(app, logs(app, args)?, Cache::open(&app.env).as_ref(), args.preview).into_iter();
    let session = |(log, report): (Log, derot_app::session::report::Report)| {
        (report, live.is_none_or(|live| app.now - log.modified <= live))
    };
    Ok(metrics::of(&sessions.map(session).collect::<Vec<_>>()))
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.trim_start_matches("localhost").trim_start_matches(':').parse();
    let local = port.map(|port| SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), port));
    local
        .or_else(|_| text.parse())
        .map_err(|_| "expected a port, or an address such as 127.0.0.1:9468")
}
