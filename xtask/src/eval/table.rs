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
