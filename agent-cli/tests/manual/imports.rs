//! No files of a crate use each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{Expr, Token, UseTree, Visibility, punctuated::Punctuated};

use crate::layering::{rust_files, source_dirs};

/// A path as it is written, or a module's own path from its crate's root.
type Names = Vec<String>;

/// What one file refers to.
#[derive(Default)]
struct File {
    /// Each name that a `use` brings in, and its path.
    imports: BTreeMap<String, Names>,
    /// Every path but those that are only exported again.
    used: Vec<Names>,
}

impl File {
    fn import(&mut self, tree: &UseTree, mut path: Names, is_used: bool) {
        let (name, alias) = match tree {
            UseTree::Path(first) => {
                path.push(first.ident.to_string());
                return self.import(&first.tree, path, is_used);
            }
            UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|tree| self.import(tree, path.clone(), is_used));
            }
            UseTree::Glob(_) => return self.used.extend(is_used.then_some(path)),
            UseTree::Name(last) => (&last.ident, None),
            UseTree::Rename(last) => (&last.ident, Some(last.rename.to_string())),
        };
        path.extend((name != "self").then(|| name.to_string()));
        self.used.extend(is_used.then(|| path.clone()));
        self.imports.insert(alias.unwrap_or_else(|| path.last().unwrap().clone()), path);
    }
}

impl Visit<'_> for File {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(&item.tree, Vec::new(), matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        // A name that stands alone is either local or counted where it is imported.
        if path.segments.len() > 1 {
            self.used.push(path.segments.iter().map(|part| part.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        arguments.iter().flatten().for_each(|argument| self.visit_expr(argument));
    }

    /// A module within a file holds its unit tests, which may use anything.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}
}

struct Crate(BTreeMap<Names, File>);

impl Crate {
    fn read(source: &Path) -> Self {
        let each = |path: PathBuf| {
            let relative = path.strip_prefix(source).unwrap().with_extension("");
            let names = relative.iter().map(|name| name.to_str().unwrap().to_owned());
            let module = names.filter(|name| !["mod", "lib", "main"].contains(&&**name)).collect();
            let mut file = File::default();
            file.visit_file(&syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap());
            (module, file)
        };
        Self(rust_files(source).into_iter().map(each).collect())
    }

    /// The module that defines what `path` means in `module`, through any number of re-exports.
    fn definer(&self, mut module: Names, path: &[String]) -> Names {
        for (place, name) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(name)].concat();
            let import = self.0.get(&module).and_then(|file| file.imports.get(name));
            match (name.as_str(), import) {
                ("crate", _) => module.clear(),
                ("super", _) => drop(module.pop()),
                ("self", _) => {}
                // A function may have the name of its own module.
                _ if self.0.contains_key(&child) => module = child,
                (_, Some(import)) if import[0] != *name => {
                    return self.definer(module, &[import, &path[place + 1..]].concat());
                }
                _ => break,
            }
        }
        module
    }

    /// The shortest circle through each file that is on one.
    fn circles(&self) -> Vec<String> {
        let uses = |module: &Names| -> BTreeSet<Names> {
            let paths = self.0.get(module).into_iter().flat_map(|file| &file.used);
            let others = paths.map(|path| self.definer(module.clone(), path));
            others.filter(|other| other != module).collect()
        };
        let graph: BTreeMap<_, _> = self.0.keys().map(|module| (module, uses(module))).collect();
        let circle = |start: &Names| {
            let mut routes = std::collections::VecDeque::from([vec![start]]);
            let mut seen = BTreeSet::new();
            while let Some(route) = routes.pop_front() {
                for next in graph.get(route.last().unwrap()).into_iter().flatten() {
                    if next == start {
                        return Some(Vec::from_iter(route.iter().map(|m| m.join("/"))).join(" → "));
                    }
                    routes.extend(seen.insert(next).then(|| [&route[..], &[next]].concat()));
                }
            }
            None
        };
        self.0.keys().filter_map(circle).collect()
    }
}

#[test]
fn no_files_use_each_other_in_a_circle() {
    let circles: Vec<_> = source_dirs()
        .iter()
        .map(|dir| (dir.clone(), Crate::read(dir).circles()))
        .filter(|(_, circles)| !circles.is_empty())
        .collect();
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn a_circle_is_found_through_a_re_export_and_in_a_macro() {
    let dir = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(dir.path().join(name), text).unwrap();
    write("lib.rs", "mod a; mod b; pub use a::First; pub use b::second;");
    write("a.rs", "pub struct First; fn show() { dbg!(crate::second()); }");
    write("b.rs", "pub fn second() {}");
    assert_eq!(Crate::read(dir.path()).circles(), [""; 0]);
    write("b.rs", "use crate::{First as Other}; pub fn second() {}");
    assert_eq!(Crate::read(dir.path()).circles(), ["a → b", "b → a"]);
}
