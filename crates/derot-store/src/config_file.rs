//! Edits one config file. toml_edit finds and writes the values, and they are spliced in, so
//! comments, line ends and every other byte stay. Nothing is written before `save`.

use std::fs::{self, File};
use std::ops::Range;
use std::path::PathBuf;

use derot_text::env::Env;
use serde::{Deserialize, Deserializer};
use toml_edit::{Array, Document, Item, Key, Table, Value};

use crate::Error;
use crate::config::{Config, GuardTable, PROJECT_CONFIG, Strings};
use crate::project::{self, Project};
use crate::write::{self, Keep};

const NEW_FILE: &str = "version = 1\n";

pub struct ConfigFile {
    pub path: PathBuf,
    text: String,
    changed: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Keys {
    mute: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    guard: Vec<GuardTable>,
    #[serde(deserialize_with = "one_or_many")]
    guards: Vec<GuardTable>,
}

impl GuardTable {
    /// Says why the config's reader would not take it.
    pub fn check(&self) -> Result<(), String> {
        self.alone("").map(drop)
    }

    /// A config that holds only this guard.
    pub fn alone(&self, reason: &str) -> Result<String, String> {
        let mut file = ConfigFile::new(PathBuf::new(), "");
        match file.add_guard(reason, self) {
            Ok(()) => Ok(file.text),
            Err(Error::Content { cause, .. }) => Err(cause),
            Err(other) => Err(other.to_string()),
        }
    }
}

impl ConfigFile {
    pub fn of_project(project: &Project) -> Result<Self, Error> {
        Self::open(project.inside(PROJECT_CONFIG)?)
    }

    /// For looking, where a byte that is not UTF-8 does no harm. Saving would lose that byte.
    pub fn read_only(project: &Project) -> Result<Self, Error> {
        let path = project.inside(PROJECT_CONFIG)?;
        let text = project::read_lossy(&path)?.map(|(text, _)| text).unwrap_or_default();
        Ok(Self::new(path, &text))
    }

    /// `None` without a home folder.
    pub fn of_user(env: &Env) -> Result<Option<Self>, Error> {
        Config::user_path(env).map(Self::open).transpose()
    }

    /// Keeps other editors of the user's config out, where the system can lock a folder.
    pub fn lock_user(env: &Env) -> Option<File> {
        let folder = Config::user_path(env)?.parent()?.to_owned();
        let folder = fs::create_dir_all(&folder).and_then(|()| File::open(&folder)).ok()?;
        folder.lock().ok().map(|()| folder)
    }

    pub fn muted(&self) -> Result<Vec<String>, Error> {
        Ok(self.keys()?.mute)
    }

    pub fn mute(&mut self, signal: &str) -> Result<(), Error> {
        match self.muted()?.iter().any(|muted| muted == signal) {
            true => Ok(()),
            false => self.append("mute", signal),
        }
    }

    /// Returns a config that holds only this check.
    pub fn add_check(&mut self, command: &str) -> Result<String, Error> {
        self.append("checks", command)?;
        Ok(format!("checks = {}\n", Array::from_iter([command])))
    }

    /// Adds to a list at the root, which is made if need be.
    fn append(&mut self, key: &str, item: &str) -> Result<(), Error> {
        if self.edit_array(key, |array| array.push(item))? {
            return Ok(());
        }
        // A key of the root must come before the first table.
        let document = self.document()?;
        let values = document.iter().filter_map(|(_, item)| item.as_value()?.span());
        let at = values.map(|span| self.lines(span).end).max().unwrap_or(0);
        self.insert(at, &format!("{key} = {}\n", Array::from_iter([item])))
    }

    pub fn unmute(&mut self, signal: &str) -> Result<(), Error> {
        self.drop_from("mute", |value| value.as_str() == Some(signal))
    }

    /// Sets a key of the table at this path, which is made if need be.
    pub fn set(&mut self, path: &[&str], key: &str, value: impl Into<Value>) -> Result<(), Error> {
        let (document, value) = (self.document()?, value.into().to_string());
        let names: Vec<_> = path.iter().map(|name| Key::new(*name).to_string()).collect();
        let table = names.join(".");
        let Some(item) = path.iter().try_fold(document.as_item(), |item, name| item.get(name))
        else {
            return self.insert(self.text.len(), &format!("\n[{table}]\n{key} = {value}\n"));
        };
        let header =
            item.as_table().filter(|it| !it.is_dotted() && !it.is_implicit()).and_then(Table::span);
        match (item.get(key).and_then(Item::span), header) {
            (Some(span), _) if self.text[span.clone()] == value => Ok(()),
            (Some(span), _) => self.splice(span, &value),
            (None, Some(header)) => self.insert(
                self.lines(header.start..header.start + 1).end,
                &format!("{key} = {value}\n"),
            ),
            (None, None) => {
                Err(self
                    .invalid(item.span(), &format!("add `{key} = {value}` to `{table}` by hand")))
            }
        }
    }

    /// The guards that have this reason, which is left out of them.
    pub fn guards_for(&self, reason: &str) -> Result<Vec<GuardTable>, Error> {
        let Keys { guard, guards, .. } = self.keys()?;
        let guards = guard.into_iter().chain(guards).filter(|guard| *guard.reason == [reason]);
        Ok(guards.map(|guard| GuardTable { reason: Strings::default(), ..guard }).collect())
    }

    pub fn add_guard(&mut self, reason: &str, guard: &GuardTable) -> Result<(), Error> {
        let mut table = Table::new();
        table["reason"] = toml_edit::value(reason);
        let lists = [
            ("deny_read", &guard.deny_read),
            ("deny_write", &guard.deny_write),
            ("deny_command", &guard.deny_command),
        ];
        for (key, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
            table[key] = toml_edit::value(Array::from_iter(&list.0));
        }
        for (key, list) in [("before", &guard.before), ("require", &guard.require)] {
            match &list[..] {
                [] => {}
                [one] => table[key] = toml_edit::value(one),
                many => table[key] = toml_edit::value(Array::from_iter(many)),
            }
        }
        if self.guards_for(reason)?.contains(guard)
            || self.edit_array("guard", |array| array.push(table.clone().into_inline_table()))?
        {
            return Ok(());
        }
        if let Some(single) = self.document()?.get("guard").filter(|item| item.is_table_like()) {
            return Err(self.invalid(single.span(), "write this guard as [[guard]], to have more"));
        }
        self.insert(self.text.len(), &format!("\n[[guard]]\n{table}"))
    }

    /// Comments above and below a table stay: they may be about anything.
    pub fn remove_guards(&mut self, reason: &str) -> Result<(), Error> {
        ["guard", "guards"].into_iter().try_for_each(|key| self.remove_guards_under(key, reason))
    }

    fn remove_guards_under(&mut self, key: &str, reason: &str) -> Result<(), Error> {
        let document = self.document()?;
        let tables = document.get(key).and_then(Item::as_array_of_tables).into_iter().flatten();
        let tables = tables.chain(document.get(key).and_then(Item::as_table));
        let tables = tables.filter(|t| t.get("reason").and_then(Item::as_str) == Some(reason));
        let spans = tables.filter_map(|table| {
            let end = table.iter().filter_map(|(_, item)| Some(item.span()?.end)).max()?;
            Some(table.span()?.start..end)
        });
        for span in spans.collect::<Vec<_>>().into_iter().rev() {
            let mut lines = self.lines(span);
            let before = &self.text[..lines.start];
            let blank = ["\n\n", "\n\r\n"].into_iter().find(|end| before.ends_with(end));
            lines.start -= blank.map_or(0, |end| end.len() - 1);
            self.splice(lines, "")?;
        }
        self.drop_from(key, |value| {
            value.as_inline_table().and_then(|t| t.get("reason")?.as_str()) == Some(reason)
        })
    }

    pub fn is_changed(&self) -> bool {
        self.changed
    }

    /// Whether there was anything to write.
    pub fn save(&self) -> Result<bool, Error> {
        if self.changed {
            let bytes = project::encoded_like(&self.path, &self.text);
            write::replace(&self.path, &bytes, Keep::Shared)?;
        }
        Ok(self.changed)
    }

    fn open(path: PathBuf) -> Result<Self, Error> {
        let text = project::read_text(&path)?;
        let file = Self::new(path, text.as_deref().unwrap_or(NEW_FILE));
        Config::check(&file.path, &file.text).map(|()| file)
    }

    fn new(path: PathBuf, text: &str) -> Self {
        Self { path, text: text.to_owned(), changed: false }
    }

    fn keys(&self) -> Result<Keys, Error> {
        toml::from_str(&self.text).map_err(|e| self.invalid(e.span(), e.message()))
    }

    fn document(&self) -> Result<Document<String>, Error> {
        Document::parse(self.text.clone()).map_err(|e| self.invalid(e.span(), e.message()))
    }

    fn invalid(&self, span: Option<Range<usize>>, cause: &str) -> Error {
        Error::at(&self.path, span.and_then(|span| self.text.get(..span.start)), cause)
    }

    fn drop_from(&mut self, key: &str, fits: impl Fn(&Value) -> bool) -> Result<(), Error> {
        let edit = |array: &mut Array| {
            while let Some(at) = { array.iter().position(&fits) } {
                // A value's prefix holds the white space and comments that follow the previous
                // value.
                let removed = array.remove(at);
                let lead = removed.decor().prefix().and_then(|lead| lead.as_str()).unwrap_or("");
                let comments = &lead[..lead.rfind('\n').unwrap_or(0)];
                let trailing = array.trailing().as_str().unwrap_or("").to_owned();
                match array.get_mut(at).map(Value::decor_mut) {
                    Some(next) => {
                        let own = next.prefix().and_then(|own| own.as_str()).unwrap_or("");
                        let stays = own.contains('\n');
                        next.set_prefix(if stays { [comments, own].concat() } else { lead.into() });
                    }
                    None if trailing.contains('\n') => {
                        array.set_trailing([comments, &trailing].concat());
                    }
                    None if lead.contains('#') => array.set_trailing(lead),
                    None => {}
                }
            }
        };
        self.edit_array(key, edit).map(drop)
    }

    /// False if the root has no such array.
    fn edit_array(&mut self, key: &str, edit: impl FnOnce(&mut Array)) -> Result<bool, Error> {
        let document = self.document()?;
        let Some(span) = document.get(key).and_then(|item| item.as_array()?.span()) else {
            return Ok(false);
        };
        let mut document = document.into_mut();
        let Some(array) = document[key].as_array_mut() else { return Ok(false) };
        let count = array.len();
        edit(array);
        array.decor_mut().clear();
        if array.len() != count {
            self.splice(span, &array.to_string())?;
        }
        Ok(true)
    }

    fn insert(&mut self, at: usize, lines: &str) -> Result<(), Error> {
        let open = at > 0 && !self.text[..at].ends_with('\n');
        self.splice(at..at, &format!("{}{lines}", if open { "\n" } else { "" }))
    }

    fn splice(&mut self, span: Range<usize>, new: &str) -> Result<(), Error> {
        self.text.replace_range(span, &new.replace("\r\n", "\n").replace('\n', self.eol()));
        self.changed = true;
        Config::check(&self.path, &self.text)
    }

    fn lines(&self, span: Range<usize>) -> Range<usize> {
        let start = self.text[..span.start].rfind('\n').map_or(0, |at| at + 1);
        start..self.text[span.end..].find('\n').map_or(self.text.len(), |at| span.end + at + 1)
    }

    fn eol(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }
}

fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Either<T> {
        Many(Vec<T>),
        One(T),
    }
    Ok(match Either::deserialize(from)? {
        Either::Many(many) => many,
        Either::One(one) => vec![one],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(text: &str) -> ConfigFile {
        ConfigFile::new("config.toml".into(), text)
    }

    #[test]
    fn a_guard_comes_and_goes_without_a_trace() {
        let guard =
            GuardTable { deny_write: Strings(vec!["db/**".into()]), ..GuardTable::default() };
        let texts = [
            "",
            "# mine\r\nversion = 1 # why\r\n\r\n[hooks]\r\nstop_gate = false\r\n# end\r\n",
            "[[guard]]\nreason = 'other'\ndeny_read = 'x'\n",
            "guard = [{ reason = 'other', deny_read = ['x'] }] # inline\n",
        ];
        for text in texts {
            let mut file = file(text);
            for _ in 0..2 {
                file.add_guard("no \"db\"", &guard).unwrap();
            }
            assert_eq!(file.guards_for("no \"db\"").unwrap(), std::slice::from_ref(&guard));
            file.remove_guards("no \"db\"").unwrap();
            assert_eq!(file.text.trim_start(), text);
        }
    }

    #[test]
    fn a_single_table_is_read_and_removed_but_not_added_to() {
        let mut file = file("[guard]\nreason = 'a'\ndeny-read = 'x'\n");
        let guard = file.guards_for("a").unwrap().remove(0);
        assert_eq!(guard.deny_read.0, ["x"]);
        assert!(file.add_guard("b", &guard).unwrap_err().to_string().contains("[[guard]]"));
        file.remove_guards("a").unwrap();
        assert_eq!(file.text, "");
    }

    #[test]
    fn mute_stays_in_the_root_and_keeps_comments() {
        let mut tables = file("version = 1\n[hooks]\nstop_gate = false");
        tables.mute("a").unwrap();
        assert_eq!(tables.text, "version = 1\nmute = [\"a\"]\n[hooks]\nstop_gate = false");

        let mut list = file("mute = [\n  'a', # noisy\n  'b',\n  'c', # slow\n]\n");
        list.unmute("b").unwrap();
        assert_eq!(list.text, "mute = [\n  'a', # noisy\n  'c', # slow\n]\n");
        list.unmute("c").unwrap();
        assert!(list.text.contains("# noisy") && list.muted().unwrap() == ["a"]);
    }
}
