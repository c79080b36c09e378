//! What each agent loads before the first prompt: rules files with their imports, the names and
//! descriptions of skills, and MCP servers. Of a server only the name is read, and none is started.

mod servers;

use std::fs;
use std::path::{Path, PathBuf};

use derot_notes::outline::Outline;
use derot_text::env::Env;
use derot_text::paths;
use derot_views::audit::Mode;
use derot_views::audit::front::{Fault, Front};
use derot_views::lint::mentions::{self, Form};

use crate::files;

const IMPORT_DEPTH: usize = 5;
/// How many folders down an agent looks for rules.
pub(crate) const RULES_DEPTH: usize = 6;
const MAX_BYTES: u64 = 8 << 20;

/// Adds what one agent loads. The last argument is the agent's own folder, if derot installs there.
pub type Load = fn(&mut Startup, &Scene<'_>, Option<&Path>);

#[derive(Debug, Default)]
pub struct Startup {
    pub name: &'static str,
    pub files: Vec<Loaded>,
    pub servers: Vec<Server>,
    /// Files that could not be read. The causes never quote their content.
    pub unreadable: Vec<(PathBuf, Fault)>,
}

#[derive(Debug)]
pub struct Loaded {
    pub path: PathBuf,
    pub text: String,
    pub is_skill: bool,
    pub mode: Mode,
    /// How much of it is loaded before the first prompt.
    pub bytes: usize,
    pub imported_by: Option<PathBuf>,
    /// As written, with the `@`.
    pub dead_imports: Vec<String>,
    pub fault: Option<Fault>,
}

#[derive(Debug)]
pub struct Server {
    pub name: String,
    pub config: PathBuf,
}

pub struct Scene<'a> {
    pub env: &'a Env,
    pub root: &'a Path,
    /// The project's files, relative to its root.
    pub listed: &'a [String],
}

impl Startup {
    /// `None` if there is no such file, or this agent has it already under any name.
    pub(crate) fn add(&mut self, path: PathBuf, mode: Mode) -> Option<&mut Loaded> {
        let real = fs::canonicalize(&path).ok()?;
        if self.files.iter().any(|file| fs::canonicalize(&file.path).is_ok_and(|it| it == real)) {
            return None;
        }
        let text = self.read(&path)?;
        let bytes = if mode == Mode::Always { text.len() } else { 0 };
        let (imported_by, dead_imports, fault) = Default::default();
        self.files.push(Loaded {
            path,
            text,
            is_skill: false,
            mode,
            bytes,
            imported_by,
            dead_imports,
            fault,
        });
        self.files.last_mut()
    }

    /// The first of these that exists.
    pub(crate) fn add_first(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        if let Some(path) = paths.into_iter().find(|path| path.is_file()) {
            self.add(path, Mode::Always);
        }
    }

    /// Files of this name in the project's folders.
    pub(crate) fn add_nested(&mut self, scene: &Scene<'_>, name: &str) {
        let nested =
            scene.listed.iter().filter(|it| it.contains('/') && paths::file_name(it) == name);
        for path in nested {
            self.add(scene.root.join(path), Mode::OnMatch);
        }
    }

    pub(crate) fn add_skills(&mut self, folders: impl IntoIterator<Item = PathBuf>) {
        for folder in folders.into_iter().flat_map(|it| files::entries(&it.join("skills"))) {
            let Some(skill) = self.add(folder.join("SKILL.md"), Mode::OnRequest) else { continue };
            let mut front = Front::read(&skill.text, &["argument-hint"]);
            if front.get("description").is_none() {
                front.fail(
                    None,
                    &skill.text,
                    "it has no `description`, which is what agents choose a skill by",
                );
            }
            skill.bytes =
                ["name", "description"].iter().filter_map(|key| front.get(key)).map(str::len).sum();
            (skill.is_skill, skill.fault) = (true, front.fault);
        }
    }

    /// Follows `@path` in the files that are always loaded, outside code.
    pub(crate) fn add_imports(&mut self, env: &Env) {
        let mut from = 0;
        for _ in 0..IMPORT_DEPTH {
            let level = from..self.files.len();
            from = level.end;
            for index in level {
                let Loaded { path, text, mode: Mode::Always, .. } = &self.files[index] else {
                    continue;
                };
                let importer = path.clone();
                for name in imports(text) {
                    let target = match name[1..].strip_prefix("~/").zip(env.home()) {
                        Some((rest, home)) => home.join(rest),
                        None => importer.with_file_name("").join(&name[1..]),
                    };
                    let target = PathBuf::from(paths::resolve("", &target.to_string_lossy()));
                    // `@types/node` is a package, and `@me` a person.
                    if !target.exists() && derot_views::lint::files::has_extension(&name) {
                        self.files[index].dead_imports.push(name);
                    } else if let Some(file) = self.add(target, Mode::Always) {
                        file.imported_by = Some(importer.clone());
                    }
                }
            }
        }
    }

    fn read(&mut self, path: &Path) -> Option<String> {
        let size = fs::metadata(path).ok().filter(|meta| meta.is_file())?.len();
        let read = match size > MAX_BYTES {
            true => Err("it is over 8 MiB".to_owned()),
            false => fs::read(path).map_err(|error| error.to_string()).and_then(|bytes| {
                let (text, is_damaged) = derot_text::text::decode_checked(&bytes);
                (!is_damaged).then(|| text.into_owned()).ok_or("it is not UTF-8 text".to_owned())
            }),
        };
        let fault = |cause| Fault { line: 1, cause: format!("it cannot be read: {cause}") };
        read.map_err(|cause| self.unreadable.push((path.to_owned(), fault(cause)))).ok()
    }
}

fn imports(text: &str) -> Vec<String> {
    let words = mentions::find(&Outline::new(text)).into_iter();
    words.filter(|it| it.form == Form::Word && it.text.starts_with('@')).map(|it| it.text).collect()
}

/// The agent's own folder, `.agents` in the home and the project, and `own` in the project.
pub(crate) fn skill_folders(home: Option<&Path>, scene: &Scene<'_>, own: &[&str]) -> Vec<PathBuf> {
    let shared = scene.env.home().map(|home| home.join(".agents"));
    let project = [".agents"].iter().chain(own).map(|name| scene.root.join(name));
    home.map(Path::to_owned).into_iter().chain(shared).chain(project).collect()
}
