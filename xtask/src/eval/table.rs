//! Markdown output.

pub fn print(title: &str, columns: &[&str], rows: &[Vec<String>]) {
    println!("## {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
    for row in rows {
        println!("| {} |", row.join(" | "));
    }
    println!();
}

pub fn list(title: &str, items: &[String]) {
    if !items.is_empty() {
        println!("{title}:\n\n- {}\n", items.join("\n- "));
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Share {
    pub part: usize,
    pub whole: usize,
}

impl Share {
    pub fn count(&mut self, hit: bool) {
        self.part += usize::from(hit);
        self.whole += 1;
    }

    pub fn reaches(self, percent: usize) -> bool {
        self.part * 100 >= self.whole * percent
    }
}

impl std::fmt::Display for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // Rounded down, so that a missed target never prints as met.
        match (self.part * 100).checked_div(self.whole) {
            Some(percent) => write!(f, "{} of {} ({percent}%)", self.part, self.whole),
            None => write!(f, "none"),
        }
    }
}

/// A figure, with the middle 95% of its values on resamples of the runs.
pub fn with_interval(runs: usize, figure: impl Fn(&[usize]) -> f64) -> String {
    const RESAMPLES: usize = 2_000;
    let mut rng = fastrand::Rng::with_seed(1);
    let resample = |_| figure(&(0..runs).map(|_| rng.usize(..runs)).collect::<Vec<_>>());
    let mut values: Vec<f64> = (0..RESAMPLES).map(resample).collect();
    values.sort_by(f64::total_cmp);
    let whole = figure(&(0..runs).collect::<Vec<_>>());
    format!(
        "{whole:.2} ({:.2} to {:.2})",
        values[RESAMPLES / 40],
        values[RESAMPLES - RESAMPLES / 40]
    )
}
