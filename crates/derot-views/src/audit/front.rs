//! The YAML front matter of a rule or skill. Fields are read line by line, as leniently as agents
//! read them; the YAML parser only tells whether a strict reader would fail.

use yaml_rust2::parser::{Event, Parser};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Front {
    fields: Vec<(String, String)>,
    /// How many bytes of the file it takes; 0 if there is none.
    pub bytes: usize,
    pub fault: Option<Fault>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub line: usize,
    pub cause: String,
}

impl Front {
    /// The values of `unquoted` keys may be any text, as in `globs: *.ts`.
    pub fn read(file: &str, unquoted: &[&str]) -> Self {
        let mut lines = file.split_inclusive('\n');
        let is_fence = |line: &str| line.trim_end() == "---";
        let Some(first) = lines.next().filter(|line| is_fence(line)) else {
            return Self::default();
        };
        let (mut front, mut yaml) = (Self { bytes: first.len(), ..Self::default() }, String::new());
        for line in lines {
            front.bytes += line.len();
            if is_fence(line) {
                front.fault = strict_fault(&yaml);
                return front;
            }
            let field = line.split_once(':').filter(|_| !line.starts_with([' ', '\t', '-', '#']));
            match (field, front.fields.last_mut()) {
                (Some((key, value)), _) => {
                    front.fields.push((key.to_owned(), value.trim().to_owned()))
                }
                (None, Some((_, value))) if !line.starts_with('#') => {
                    value.extend([" ", line.trim()])
                }
                _ => {}
            }
            match front.fields.last().filter(|(key, _)| unquoted.contains(&key.as_str())) {
                Some((key, _)) if field.is_some() => yaml += &format!("{key}:\n"),
                Some(_) => yaml.push('\n'),
                None => yaml += line,
            }
        }
        let cause = "its front matter is never closed with `---`".to_owned();
        Self { fault: Some(Fault { line: 1, cause }), ..Self::default() }
    }

    /// `None` for an empty value too.
    pub fn get(&self, key: &str) -> Option<&str> {
        let value = &self.fields.iter().rfind(|(name, _)| name == key)?.1;
        let value = value.trim().trim_matches(['"', '\'']);
        Some(value).filter(|value| !["", "[]", "null", "~"].contains(value))
    }

    /// Records a fault that only the agent knows of, unless there is one already.
    pub fn fail(&mut self, key: Option<&str>, file: &str, cause: &str) {
        let line = key.and_then(|key| file.lines().position(|line| line.starts_with(key)));
        self.fault.get_or_insert(Fault { line: line.unwrap_or(0) + 1, cause: cause.to_owned() });
    }
}

fn strict_fault(yaml: &str) -> Option<Fault> {
    let mut parser = Parser::new_from_str(yaml);
    loop {
        match parser.next_token() {
            Ok((Event::StreamEnd, _)) => return None,
            Ok(_) => {}
            Err(error) => {
                let cause = format!("its front matter is not valid YAML: {}", error.info());
                return Some(Fault {
                    line: error.marker().line().min(yaml.lines().count()) + 1,
                    cause,
                });
            }
        }
    }
}
