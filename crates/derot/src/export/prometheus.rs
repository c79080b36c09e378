//! Prometheus's text format.

use super::metrics::Metric;

pub fn text(metrics: &[Metric]) -> String {
    let mut text = String::new();
    for Metric { name, help, points } in metrics {
        text += &format!("# HELP {name} {help}\n# TYPE {name} gauge\n");
        for (labels, value) in points {
            // Values are on one line already.
            let pair = |(key, value): &(&str, String)| {
                format!("{key}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\""))
            };
            text += &format!(
                "{name}{{{}}} {value}\n",
                labels.iter().map(pair).collect::<Vec<_>>().join(",")
            );
        }
    }
    text
}
