//! The names of the MCP servers that are switched on. Their commands, addresses and variables may
//! hold secrets, and never leave this module.

use std::path::Path;

use derot_views::audit::front::Fault;

use super::{Server, Startup};
use crate::install::jsonc::{Document, Node, NodeKind};
use crate::install::server::parse_toml;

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
            let is_on = flag("enabled") != Some(false) && flag("disabled") != Some(true);
            self.set_server(&server.key, path, is_on);
        }
        Some(document)
    }

    pub(crate) fn add_toml_servers(&mut self, path: &Path, key: &str) -> Option<()> {
        let table = match parse_toml(&self.read(path)?) {
            Ok(table) => table,
            Err(broken) => return self.refuse(path, broken.line, "TOML"),
        };
        for (name, server) in table.get(key)?.as_table()? {
            let is_on = server.get("enabled").and_then(toml::Value::as_bool) != Some(false);
            self.set_server(name, path, is_on);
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
