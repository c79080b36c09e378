//! A file's definitions, by tree-sitter.

use std::ops::{ControlFlow, Range};

use derot_text::words::among;
use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser};

/// A larger file is cut into windows instead.
const MAX_BYTES: usize = 1 << 20;
/// The functions inside a function count only if it is at least this long.
pub const LONG_FUNCTION: usize = 60;
const MAX_DEPTH: u32 = 24;

#[derive(Debug, Clone, PartialEq)]
pub struct Symbol {
    pub name: String,
    /// From 0.
    pub lines: Range<usize>,
    /// The line with its name, which attributes may come before.
    pub head: usize,
    /// How many symbols hold it.
    pub depth: usize,
    pub is_function: bool,
}

/// The kinds of node that define something.
struct Grammar {
    extensions: &'static str,
    language: fn() -> Language,
    functions: &'static str,
    others: &'static str,
}

const SCRIPT_FUNCTIONS: &str =
    "function_declaration generator_function_declaration method_definition";
const SCRIPT_OTHERS: &str = "class_declaration abstract_class_declaration interface_declaration \
    type_alias_declaration enum_declaration internal_module variable_declarator field_definition \
    public_field_definition assignment_expression pair";
const C_OTHERS: &str = "struct_specifier enum_specifier union_specifier class_specifier \
    type_definition namespace_definition preproc_function_def declaration field_declaration";

static GRAMMARS: [Grammar; 10] = [
    Grammar {
        extensions: "rs",
        language: || tree_sitter_rust::LANGUAGE.into(),
        functions: "function_item function_signature_item macro_definition",
        others: "struct_item enum_item union_item trait_item impl_item mod_item type_item const_item static_item",
    },
    Grammar {
        extensions: "py pyi",
        language: || tree_sitter_python::LANGUAGE.into(),
        functions: "function_definition",
        others: "class_definition",
    },
    Grammar {
        extensions: "js jsx mjs cjs",
        language: || tree_sitter_javascript::LANGUAGE.into(),
        functions: SCRIPT_FUNCTIONS,
        others: SCRIPT_OTHERS,
    },
    Grammar {
        extensions: "ts mts cts",
        language: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        functions: SCRIPT_FUNCTIONS,
        others: SCRIPT_OTHERS,
    },
    Grammar {
        extensions: "tsx",
        language: || tree_sitter_typescript::LANGUAGE_TSX.into(),
        functions: SCRIPT_FUNCTIONS,
        others: SCRIPT_OTHERS,
    },
    Grammar {
        extensions: "go",
        language: || tree_sitter_go::LANGUAGE.into(),
        functions: "function_declaration method_declaration",
        others: "type_spec",
    },
    Grammar {
        extensions: "java",
        language: || tree_sitter_java::LANGUAGE.into(),
        functions: "method_declaration constructor_declaration",
        others: "class_declaration interface_declaration enum_declaration record_declaration",
    },
    Grammar {
        extensions: "c",
        language: || tree_sitter_c::LANGUAGE.into(),
        functions: "function_definition",
        others: C_OTHERS,
    },
    Grammar {
        extensions: "h cc cpp cxx hh hpp hxx",
        language: || tree_sitter_cpp::LANGUAGE.into(),
        functions: "function_definition",
        others: C_OTHERS,
    },
    Grammar {
        extensions: "rb rake",
        language: || tree_sitter_ruby::LANGUAGE.into(),
        functions: "method singleton_method",
        others: "class module",
    },
];

pub fn knows(path: &str) -> bool {
    grammar(path).is_some()
}

/// In the order in which they start. Empty for a language without a grammar.
pub fn symbols(path: &str, text: &str) -> Vec<Symbol> {
    let parsed = grammar(path).filter(|_| text.len() <= MAX_BYTES).and_then(|it| it.symbols(text));
    parsed.unwrap_or_default()
}

fn grammar(path: &str) -> Option<&'static Grammar> {
    let (_, extension) = path.rsplit_once('.')?;
    GRAMMARS.iter().find(|grammar| among(extension, grammar.extensions))
}

impl Grammar {
    fn symbols(&self, text: &str) -> Option<Vec<Symbol>> {
        let mut parser = Parser::new();
        parser.set_language(&(self.language)()).ok()?;
        // Recovering from errors can take minutes. Steps are counted, as a clock would make the
        // output vary.
        let mut steps = 0..text.len() / 20 + 100;
        let mut step = |_: &ParseState| {
            steps.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()))
        };
        let options = ParseOptions::new().progress_callback(&mut step);
        let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
        let tree = parser.parse_with_options(&mut read, None, Some(options))?;

        let (mut symbols, mut cursor) = (Vec::<Symbol>::new(), tree.walk());
        // The symbols around the cursor: where each ends, and whether it is a function.
        let mut around: Vec<(usize, bool)> = Vec::new();
        loop {
            let node = cursor.node();
            around.retain(|(end, _)| *end > node.start_byte());
            let in_function = around.iter().any(|(_, is_function)| *is_function);
            let symbol =
                self.symbol(node, text, around.len()).filter(|it| it.is_function || !in_function);
            let is_short = |it: &Symbol| it.is_function && it.lines.len() < LONG_FUNCTION;
            let is_leaf = symbol.as_ref().is_some_and(is_short)
                || cursor.depth() >= MAX_DEPTH
                || node.start_position().row == node.end_position().row
                    && (symbol.is_some() || in_function);
            around.extend(symbol.as_ref().map(|it| (node.end_byte(), it.is_function)));
            symbols.extend(symbol);
            if !is_leaf && cursor.goto_first_child() {
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Some(symbols);
                }
            }
        }
    }

    fn symbol(&self, node: Node<'_>, text: &str, depth: usize) -> Option<Symbol> {
        let kind = node.is_named().then(|| node.kind())?;
        let mut is_function = among(kind, self.functions);
        if !is_function && !among(kind, self.others) {
            return None;
        }
        let field = |name: &str| node.child_by_field_name(name);
        let declarators = || {
            std::iter::successors(field("declarator"), |it| {
                it.child_by_field_name("declarator")
                    .or_else(|| it.named_child(0).filter(|_| it.kind() == "reference_declarator"))
            })
        };
        let end = node.end_position();
        let lines = node.start_position().row..end.row + usize::from(end.column > 0);
        let value = field("value").or_else(|| field("right"));
        is_function |=
            value.is_some_and(|it| among(it.kind(), "arrow_function function_expression"));
        let counts = match kind {
            "variable_declarator" => is_function || depth == 0 && lines.len() > 1,
            "field_definition" | "public_field_definition" | "assignment_expression" | "pair" => {
                is_function
            }
            "declaration" | "field_declaration" => {
                declarators().any(|it| it.kind() == "function_declarator")
            }
            _ => !kind.ends_with("_specifier") && kind != "mod_item" || field("body").is_some(),
        };
        let name = (field("name").or_else(|| declarators().last()))
            .or_else(|| ["type", "property", "key", "left"].into_iter().find_map(field))?;
        counts.then_some(Symbol {
            name: text.get(name.byte_range())?.to_owned(),
            lines,
            head: name.start_position().row,
            depth,
            is_function,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_definitions_in_each_language() {
        for (path, text) in [
            ("a.rs", "mod x;\nimpl Cart {\n    fn total(&self) {\n    }\n}"),
            ("a.py", "import x\nclass Cart:\n    def total(self):\n        pass"),
            ("a.js", "let x;\nclass Cart {\n  total() {\n  }\n}"),
            ("a.ts", "let x;\nexport class Cart {\n  total = (): void => {\n  }\n}"),
            ("a.tsx", "let x;\ntype Cart = {}\nconst total = () =>\n  <b/>"),
            ("a.go", "package x\ntype Cart struct{}\nfunc (c Cart) total() {\n}"),
            ("a.java", "package x;\nclass Cart {\n  int total() {\n  }\n}"),
            ("a.c", "struct x y;\nstruct Cart { int n; };\nchar *total(void) {\n}"),
            ("a.cpp", "int x;\nclass Cart {\n  int &total() {\n  }\n};"),
            ("a.rb", "x = 1\nclass Cart\n  def total\n  end\nend"),
        ] {
            let found = symbols(path, text);
            let found: Vec<_> =
                found.iter().map(|it| (&*it.name, it.head, it.is_function)).collect();
            assert_eq!(found, [("Cart", 1, false), ("total", 2, true)], "{path}");
        }
    }
}
