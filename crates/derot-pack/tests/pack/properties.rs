//! Any files, task, budget and format: within the budget by both real tokenizers, with each slice
//! exactly the content of one fence or tag.

use std::collections::BTreeMap;

use derot_pack::{Error, Format, Request};
use proptest::prelude::*;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::Project;

const LINE: &str = r#"def (tax|cart|ship)_[a-z]{1,6}\(x\):|fn (tax|cart)\(\) \{|\}|    (tax|cart|x) = [0-9]{1,30}|`{3,6}|</file>|</pack>|\]\]>|<a b="&">|End of derot pack\.|[ \t]{0,30}|tax [語🙂Жé\\"]{0,60}|[!-/]{0,80}|[a-f0-9]{0,200}"#;

fn files() -> impl Strategy<Value = BTreeMap<String, Vec<String>>> {
    let path = r#"(src/|tests/|語/)?(tax|cart|[a-z`<&" ]{1,12})\.(py|rs|md|txt)"#;
    prop::collection::btree_map(path, prop::collection::vec(LINE, 1..120), 1..8)
}

/// The content of the blocks that show lines of files.
fn blocks(text: &str, format: Format) -> Vec<String> {
    if format == Format::Xml {
        let document = roxmltree::Document::parse(text).unwrap();
        let files = document.descendants().filter(|node| node.has_tag_name("file"));
        let blocks: Vec<_> = files.map(|node| node.text().unwrap()[1..].to_owned()).collect();
        assert_eq!(
            (text.matches("</file>").count(), text.matches("</pack>").count()),
            (blocks.len(), 1)
        );
        return blocks;
    }
    let (mut blocks, mut is_file, mut inside) = (Vec::<String>::new(), false, false);
    for event in Parser::new(text) {
        match event {
            Event::Start(Tag::Heading { .. }) => is_file = false,
            Event::Code(_) => is_file = true,
            Event::Start(Tag::CodeBlock(_)) if is_file => {
                inside = true;
                blocks.push(String::new());
            }
            Event::Text(text) if inside => blocks.last_mut().unwrap().push_str(&text),
            Event::End(TagEnd::CodeBlock) => inside = false,
            _ => {}
        }
    }
    blocks
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(100))]
    #[test]
    fn a_pack_keeps_its_budget_and_shows_its_slices(
        files in files(),
        task in r"|(tax|cart|ship|語|`|<|\PC| ){1,30}",
        budget in prop_oneof![0..400usize, 0..4_000usize],
        format in prop::sample::select(&[Format::Markdown, Format::Xml, Format::Json][..]),
    ) {
        let project = Project::of(files.iter().map(|(path, lines)| (path, lines.join("\n") + "\n")));
        let request = Request { format, ..Request::new(&task, budget) };
        let pack = match project.ask(&request) {
            Err(Error::Budget { needed, .. }) => {
                prop_assert!(budget < needed && needed < 600, "{needed}");
                return Ok(());
            }
            other => other.unwrap(),
        };
        for tokenizer in [tiktoken_rs::o200k_base_singleton(), tiktoken_rs::cl100k_base_singleton()] {
            prop_assert!(tokenizer.count_ordinary(&pack.printed(&request)) <= budget);
            prop_assert!((tokenizer.count_ordinary(&pack.text)..=budget).contains(&pack.tokens));
        }
        let lines = pack.slices.iter().map(|it| files[&it.path][it.start - 1..it.end].join("\n") + "\n");
        prop_assert_eq!(blocks(&pack.text, format), lines.collect::<Vec<_>>());
        prop_assert!(pack.is_map || !pack.slices.is_empty());
        prop_assert_eq!(project.ask(&request).unwrap(), pack);
    }
}
