//! Programs that print files or their input, and the uses of them that print names but no values.

use derot_text::words::among;

use super::sed;
use crate::shell::args::Call;
use crate::shell::effects::Operation;
use crate::shell::walk::Walk;
use crate::shell::walk::stream::{Content, Origin, Stream};
use crate::shell::walk::words::PROCESS_FILE;
use crate::shell::wrappers;

/// Programs that print their operands, each with its flags that take a value.
const PRINTERS: [(&str, &str); 7] = [
    ("cat tac less more zcat rev strings expand iconv pr Get-Content gc", ""),
    ("head tail", "-n -c --lines --bytes"),
    ("bat batcat", "-l --language -r --line-range --style"),
    ("nl fold fmt column paste", "-w -d -b -v"),
    ("sort uniq shuf comm join", "-k -t -o -f"),
    ("xxd od hexdump base64 base32", "-l -s -n -N -w -t -e"),
    ("diff sdiff colordiff delta json.tool", "-U -x --exclude -I --label"),
];
const MEASURES: &str = "wc cmp md5 md5sum shasum sha1sum sha256sum sha512sum cksum";

impl Walk<'_> {
    /// `content` is what the arguments hold of files. `None` for a program of another kind.
    pub(super) fn text_tool(
        &mut self,
        call: &Call,
        content: &Content,
        input: &Stream,
    ) -> Option<Stream> {
        // The ledger asks only what becomes of typed text and of listed names.
        let is_idle = !self.for_guards && input.text.is_none() && input.names.is_empty();
        let is_like_sed = matches!(
            (call.program, call.args),
            ("sed" | "gsed", _) | ("perl", ["-pe" | "-ne" | "-lne" | "-p" | "-n", ..])
        );
        let (paths, hides) = match call.program {
            "echo" | "printf" | "print" | "Write-Output" => return Some(echoed(call, content)),
            ":" | "true" => return Some(Stream::exact(String::new())),
            program if is_idle && !matches!(program, "sort" | "cat") => return None,
            "tr" | "envsubst" => return Some(rearranged(input.clone())),
            "derot" if wrappers::derot_verb(call)? == "shrink" => (Vec::new(), false),
            program if among(program, MEASURES) || program == "diff" && call.has("-q --brief") => {
                self.note_all(call.operands(""), &Operation::Peek);
                return Some(Stream::default());
            }
            "cut" => (call.operands("-d -f -c -b"), cuts_values(call)),
            _ if is_like_sed => {
                let (scripts, paths) = sed::scripts_and_paths(call);
                (paths, scripts.iter().any(|script| masks_values(script)))
            }
            "awk" | "gawk" | "jq" | "yq" => {
                let mut operands = call.operands("-F -v -f --indent");
                let program =
                    if call.has("-f") || operands.is_empty() { "" } else { operands.remove(0) };
                (operands, call.program.ends_with("awk") && !prints_values(call, program))
            }
            "openssl" if among(call.args.first()?, "rsa ec pkey pkcs8") => {
                let hides = call.has("-pubout -out") || call.has("-noout") && !call.has("-text");
                (call.values("-in").collect(), hides)
            }
            program => {
                let (_, valued) = PRINTERS.iter().find(|(names, _)| among(program, names))?;
                if program == "sort" && call.has("-o") {
                    let sorted = self.read(call.operands(valued));
                    self.save(call.values("-o"), &sorted, false);
                    return Some(Stream::default());
                }
                (call.operands(valued), false)
            }
        };
        let output = self.inputs(&paths, content, input);
        Some(match call.program {
            _ if hides => Stream::default(),
            "cat" => output,
            "sort" | "uniq" | "head" | "tail" => rearranged(output),
            _ => Stream::of(output.content),
        })
    }

    /// What a filter reads: its files, or else its standard input.
    pub(super) fn inputs(&mut self, paths: &[&str], content: &Content, input: &Stream) -> Stream {
        if paths.iter().all(|path| among(path, "- /dev/stdin")) {
            return input.clone();
        } else if paths == ["/dev/null"] {
            return Stream::exact(String::new());
        }
        let mut output = self.read(paths.iter().copied());
        if paths.contains(&"-") {
            output.content.extend(&input.content);
        }
        if paths.contains(&PROCESS_FILE) {
            output.content.extend(content);
        }
        output
    }
}

/// The same content and names, in another order or form.
fn rearranged(stream: Stream) -> Stream {
    Stream { names: stream.names, ..Stream::of(stream.content) }
}

fn echoed(call: &Call, content: &Content) -> Stream {
    let args = call.args.iter().copied().skip_while(|arg| among(arg, "-n -e -ne -en -E --"));
    let args: Vec<_> = args.collect();
    let text = match (call.program, args.as_slice()) {
        ("printf", [format]) => Some(format.replace("\\n", "\n")),
        ("printf", [format, rest @ ..]) if among(format, "%s %s\\n %s\\0") => {
            Some(rest.join("\n") + "\n")
        }
        ("printf", _) => None,
        _ => Some(args.join(" ").replace("\\n", "\n") + "\n"),
    };
    let is_plain = |arg: &&str| !arg.starts_with('-') && !arg.contains(['\\', '$', '`']);
    let is_exact = call.program == "echo" && call.args.iter().all(is_plain);
    let origin = if is_exact { Origin::Exact } else { Origin::Typed };
    let printed = Stream { text, origin, ..Stream::of(content.clone()) };
    let names = printed.listed();
    Stream { names, text: printed.text.filter(|text| !text.starts_with('$')), ..printed }
}

/// `cut -d= -f1`.
fn cuts_values(call: &Call) -> bool {
    let value = |short: &'static str, long: &'static str| {
        let attached =
            call.args.iter().find_map(|arg| arg.strip_prefix(short).filter(|v| !v.is_empty()));
        attached.or(call.value(short)).or(call.value(long))
    };
    value("-d", "--delimiter") == Some("=") && value("-f", "--fields") == Some("1")
}

/// Whether a script has a substitution that drops what follows the `=`, as `s/=.*/=***/` does.
fn masks_values(script: &str) -> bool {
    script.match_indices('s').take(64).any(|(at, _)| {
        let mut rest = script[at + 1..].chars();
        let Some(delimiter) = rest.next().filter(|c| "/|#@,:~!%".contains(*c)) else {
            return false;
        };
        let mut sides = rest.as_str().split(delimiter);
        let (old, new) = (sides.next().unwrap_or_default(), sides.next().unwrap_or("&"));
        let Some((name, value)) = old.rsplit_once('=') else {
            return old == ".*" && !new.contains('&');
        };
        let value = value.trim_end_matches('$');
        let takes_all =
            [".*", ".+", ".\\+", ".*)", ".+)", ".*\\)"].iter().any(|end| value.ends_with(end));
        // A group that closes last holds the value, or its end.
        let last = (name.matches('(').count() + value.matches('(').count()).to_string();
        let keeps = value.ends_with(')')
            && ["\\", "$"].iter().any(|sign| new.contains(&format!("{sign}{last}")));
        takes_all && !keeps && !new.contains('&')
    })
}

/// Whether an awk program may print more than what stands before the `=`.
fn prints_values(call: &Call, program: &str) -> bool {
    let by_equals =
        call.args.contains(&"-F=") || call.value("-F") == Some("=") || program.contains("FS=\"=\"");
    let squeezed = program.replace(' ', "").replace("length($", "length(");
    if squeezed.contains("sub(/=.*/") {
        return false;
    }
    let prints =
        squeezed.split("print").skip(1).map(|rest| rest.split([';', '}']).next().unwrap_or(rest));
    let shows = |printed: &str| {
        let fields = printed.split('$').skip(1);
        // A field that is only compared or tested is not printed.
        let mut fields = fields.filter(|field| {
            !field.get(1..).is_some_and(|rest| rest.starts_with(['=', '!', '?', '~']))
        });
        printed.is_empty() || fields.any(|field| !by_equals || !field.starts_with('1'))
    };
    !program.contains('{') || program.trim_end().ends_with('1') || prints.into_iter().any(shows)
}
