//! Masks a unified diff. Its two sides are masked apart, each as the text that it comes from, since
//! a line's sign and the other side's lines get between a name and its value.

use super::{MASK, mask, mask_by_line};

/// `blob` gives the file that has a git object id, if it can. With the whole file, a secret is also
/// found when its name lies outside the hunk.
pub fn mask_patch(patch: &str, blob: impl Fn(&str) -> Option<String>) -> String {
    let mut out = String::with_capacity(patch.len());
    let mut files: [Option<Vec<String>>; 2] = [None, None];
    let mut lines = patch.split_inclusive('\n').peekable();
    while let Some(header) = lines.next() {
        out += &mask(header);
        if header.starts_with("diff ") {
            files = [None, None];
        } else if let Some((old, new)) = object_ids(header) {
            files = [old, new].map(|id| blob(id).map(|text| masked_lines(&text)));
        }
        let Some(starts) = first_lines(header) else { continue };
        let in_hunk = |line: &&str| line.starts_with([' ', '+', '-', '\\']);
        let hunk: Vec<&str> = std::iter::from_fn(|| lines.next_if(in_hunk)).collect();
        let [mut old, mut new] = [(0, '-'), (1, '+')].map(|(side, sign)| {
            let whole = files[side].as_deref().and_then(|it| it.get(starts[side]..));
            let own = || hunk.iter().filter_map(|line| line.strip_prefix([' ', sign]));
            let known = whole.and_then(|it| it.get(..own().count()));
            known
                .map_or_else(|| masked_excerpt(&own().collect::<String>()), <[_]>::to_vec)
                .into_iter()
        });
        for line in hunk {
            let (sign, text) = line.split_at(1);
            let masked = match sign {
                "-" => old.next(),
                "+" => new.next(),
                " " => {
                    old.next().filter(|it| it.contains(MASK)).into_iter().chain(new.next()).next()
                }
                _ => None,
            };
            match masked.filter(|it| it.contains(MASK)) {
                Some(masked) => out.extend([sign, &masked, "\n"]),
                None => out.extend([sign, text]),
            }
        }
    }
    out
}

fn masked_lines(text: &str) -> Vec<String> {
    mask_by_line(text).split_terminator('\n').map(str::to_owned).collect()
}

/// A hunk may lie in the middle of a private key, with nothing to say so but its lines of base64.
fn masked_excerpt(text: &str) -> Vec<String> {
    let is_key = |line: &str| {
        let is_base64 = line.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/".contains(&b));
        matches!(line.len(), 64 | 70) && is_base64 && !line.bytes().all(|b| b.is_ascii_hexdigit())
    };
    let lines = masked_lines(text).into_iter();
    lines.map(|line| if is_key(line.trim()) { MASK.to_owned() } else { line }).collect()
}

/// Of `index 1a2b..3c4d 100644`.
fn object_ids(header: &str) -> Option<(&str, &str)> {
    header.strip_prefix("index ")?.split_whitespace().next()?.split_once("..")
}

/// Of `@@ -12,7 +12,8 @@`, counted from 0.
fn first_lines(header: &str) -> Option<[usize; 2]> {
    let (old, new) = header.strip_prefix("@@ -")?.split_once(" +")?;
    let first = |range: &str| range.split([',', ' ']).next()?.parse::<usize>().ok();
    Some([first(old)?.saturating_sub(1), first(new)?.saturating_sub(1)])
}
