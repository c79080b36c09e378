//! The names of the MCP servers that are switched on. Their commands, addresses and variables may
//! hold secrets, and never leave this module.

use std::path::Path;

use derot_views::audit::front::Fault;

use super::{Server, Startup};
use crate::install::jsonc::{Document, Node, NodeKind};

impl Startup {
    /// `places` are the keys that lead to an object of servers.
    pub(crate) fn add_json_servers(&mut self, path: &Path, places: &[&[&str]]) -> Option<Document> {
        let document = match Document::parse(self.read(path)?) {
            Ok(document) => document,
            Err(broken) => return self.refuse(path, broken.line, "JSON"),
        };
        let servers = places.iter().filter_map(|keys| document.at(keys));
        for server in
            servers.filter(|node| node.kind == NodeKind::Object).flat_map(|node| &node.items)
        {
            let flag = |key| server.get(key).and_then(Node::flag);
            self.set_server(
                &server.key,
                path,
                flag("enabled") != Some(false) && flag("disabled") != Some(true),
            );
        }
        Some(document)
    }

    pub(crate) fn add_toml_servers(&mut self, path: &Path, key: &str) -> Option<()> {
        let text = self.read(path)?;
        let table = match text.parse::<toml::Table>() {
            Ok(table) => table,
            Err(error) => {
                let before =
                    text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
                return self.refuse(path, before.matches('\n').count() + 1, "TOML");
            }
        };
        for (name, server) in table.get(key)?.as_table()? {
            self.set_server(
                name,
                path,
                server.get("enabled").and_then(toml::Value::as_bool) != Some(false),
            );
        }
        Some(())
    }

    /// A later file overrides an earlier one.
    fn set_server(&mut self, name: &str, config: &Path, is_on: bool) {
        self.servers.retain(|server| server.name != name);
        self.servers
            .extend(is_on.then(|| Server { name: name.to_owned(), config: config.to_owned() }));
    }

    fn refuse<T>(&mut self, path: &Path, line: usize, format: &str) -> Option<T> {
        let cause = format!("it is not valid {format}, so its MCP servers are not known");
        self.unreadable.push((path.to_owned(), Fault { line, cause }));
        None
    }
}
