//! Code blocks in messages: finding them, and making one.
//!
//! Notes are parsed with pulldown-cmark. Messages are not, for two reasons. People who paste into a
//! chat open and close blocks in the middle of a line, which CommonMark does not allow. And a scan
//! reads each reply several times: on real messages pulldown-cmark takes about 35 instructions a
//! byte, and a pass over the lines about 3.

use std::ops::Range;

pub struct CodeBlock {
    /// Whole lines, from the opening fence through the closing one.
    pub span: Range<usize>,
    /// If not, the block runs to the end of the text.
    pub is_closed: bool,
}

/// The fenced code blocks of a text, in order.
pub fn code_blocks(text: &str) -> Vec<CodeBlock> {
    let has_fence = |text: &str| {
        let bytes = text.as_bytes();
        memchr::memchr2_iter(b'`', b'~', bytes).any(|at| bytes[at..].starts_with(&[bytes[at]; 3]))
    };
    let is_unpaired = |line: &str| line.matches("```").count() % 2 == 1;
    let mut fence_lines =
        lines_at(if has_fence(text) { text } else { "" }).filter(|(_, line)| has_fence(line));
    let mut blocks = Vec::new();
    while let Some((start, line)) = fence_lines.next() {
        let fence = opening_fence(line);
        if fence.is_none() && !is_unpaired(line) {
            continue;
        }
        let last = fence_lines.find(|(_, line)| match fence {
            Some(fence) => {
                line.trim_end().ends_with(fence)
                    && line.trim_end().trim_end_matches(['`', '~']).matches(fence).count() % 2 == 0
            }
            None => is_unpaired(line),
        });
        // A fence in the middle of a line that nothing closes was only mentioned.
        if fence.is_some() || last.is_some() {
            let end = last.map_or(text.len(), |(at, line)| at + line.len());
            blocks.push(CodeBlock { span: start..end, is_closed: last.is_some() });
        }
    }
    blocks
}

/// Each line with its offset and its line end, and whether it belongs to a code block.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str, bool)> {
    let mut blocks = code_blocks(text).into_iter().peekable();
    lines_at(text).map(move |(at, line)| {
        blocks.next_if(|block| block.span.end <= at);
        (at, line, blocks.peek().is_some_and(|block| block.span.start <= at))
    })
}

/// A fence that `body` cannot break out of.
pub fn fence_for(body: &str) -> String {
    "`".repeat(body.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1)
}

/// The backticks or tildes with which this line opens a block, as in CommonMark.
fn opening_fence(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (fence, language) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    // Python underlines the place of an error with `~~~^^^`.
    (fence.len() >= 3 && !language.contains([mark, '^'])).then_some(fence)
}

fn lines_at(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n')
        .scan(0, |at, line| Some((std::mem::replace(at, *at + line.len()), line)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prose(text: &str) -> String {
        lines(text).filter(|(.., is_code)| !is_code).map(|(_, line, _)| line).collect()
    }

    #[test]
    fn strict_and_loose_blocks_hide_their_lines() {
        for block in [
            "```sh\ncode\n```",
            "````md\n```\ncode\n```\n````",
            "~~~\n```\ncode\n~~~",
            "- ```\n  code\n  ```",
            "```\r\nfence = \"```\"\r\n```\r",
            "see ```\ncode\n```",
            "```first\ncode```",
            "      ```\n      code\n      ```",
        ] {
            let text = format!("é\n{block}\nb\n```\ncode\n```\nc");
            assert_eq!(prose(&text), "é\nb\nc", "{block}");
            assert!(code_blocks(&text).iter().all(|block| block.is_closed), "{block}");
        }
    }

    #[test]
    fn a_block_that_is_never_closed_runs_to_the_end() {
        let text = "a\n```\ncode";
        assert_eq!(prose(text), "a\n");
        assert!(!code_blocks(text)[0].is_closed);
    }

    #[test]
    fn marks_that_open_nothing_are_prose() {
        for text in ["Type ``` for a block.\nb", "```one line```\nb", "x = 1 / 0\n    ~~~^~~\nb"] {
            assert_eq!(prose(text), text);
        }
    }
}
