//! What `--op` asks for: operations, each with its parameters.

use anyhow::{Context, Result, ensure};

use crate::ops::{self, Operation};
use crate::params::{self, Params};
use crate::value::Type;

#[derive(Clone)]
pub struct Case {
    /// Its name, and any parameters that the name does not imply.
    pub label: String,
    /// Its operation, and every parameter that is given.
    pub definition: String,
    pub operation: &'static Operation,
    pub params: Params,
    /// The means to reach, on large matrices and on small.
    pub floors: Option<[f64; 2]>,
}

/// A name for an operation and some of its parameters.
#[derive(Clone, Copy)]
struct Preset {
    name: &'static str,
    definition: &'static str,
    floors: Option<[f64; 2]>,
}

fn presets() -> impl Iterator<Item = Preset> {
    include_str!("presets.txt").lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let mut words = line.split_whitespace();
        let (name, definition) = (words.next()?, words.next()?);
        let mut floor = || words.next()?.parse().ok();
        Some(Preset { name, definition, floors: floor().zip(floor()).map(Into::into) })
    })
}

/// The cases that `requests` name. `types`, if any, stand in for f32 and f64.
pub fn parse(requests: &[String], types: &[Type]) -> Result<Vec<Case>> {
    let mut cases: Vec<Case> = Vec::new();
    for request in requests {
        let (name, settings) = request.split_at(request.find(':').unwrap_or(request.len()));
        let is_named = |preset: &Preset| match name.strip_suffix('*') {
            Some(prefix) => preset.floors.is_some() && preset.name.starts_with(prefix),
            None => {
                [preset.name, "all"].contains(&name)
                    || name == "wide" && preset.floors.is_some()
                    || ["mkl", "beyond"].contains(&name) && preset.name.starts_with(name)
            }
        };
        let mut named: Vec<_> = presets().filter(is_named).collect();
        if named.is_empty() {
            let bare = ops::ALL.iter().filter(|operation| operation.name == name);
            named.extend(bare.map(|op| Preset {
                name: op.name,
                definition: op.name,
                floors: None,
            }));
        }
        ensure!(!named.is_empty(), "no operation is called \"{name}\"; --help lists them");
        for preset in named {
            for case in expand(preset, settings, types).with_context(|| request.clone())? {
                let repeats = |other: &Case| {
                    let same =
                        (other.operation.name, other.params) == (case.operation.name, case.params);
                    same && (name == "all" || other.label == case.label)
                };
                if !cases.iter().any(repeats) {
                    cases.push(case);
                }
            }
        }
    }
    // No other call may have paid for the first.
    cases.sort_by_key(|case| case.operation.name != "first-call");
    Ok(cases)
}

/// A case for each combination of the values in the preset and in `settings`, which prevail.
fn expand(preset: Preset, settings: &str, types: &[Type]) -> Result<Vec<Case>> {
    let Preset { name, definition, floors } = preset;
    let family = definition.split(':').next();
    let operation = ops::ALL.iter().find(|op| Some(op.name) == family).context("no operation")?;
    let (usual, mut given) = (pairs(definition)?, pairs(settings)?);
    let types = types.iter().map(params::name_of).collect::<Vec<_>>().join("/");
    let usual_type = usual.iter().find(|pair| pair.0 == "type").map_or("f64", |pair| pair.1);
    let is_plain = usual_type.split('/').all(|ty| ["f32", "f64"].contains(&ty));
    if !types.is_empty() && is_plain && given.iter().all(|pair| pair.0 != "type") {
        given.push(("type", &types));
    }

    let (label, definition) = (name.into(), operation.name.into());
    let mut cases = vec![Case { label, definition, operation, params: Params::DEFAULT, floors }];
    let kept = usual.iter().filter(|pair| given.iter().all(|other| other.0 != pair.0));
    for &(key, values) in kept.chain(&given) {
        let takes = operation.parameters;
        ensure!(takes.split(' ').any(|k| k == key), "{} takes only: {takes}", operation.name);
        let with = |case: &Case, value| {
            let (mut case, setting) = (case.clone(), format!(":{key}={value}"));
            case.params.set(key, value).with_context(|| format!("{key}={value}"))?;
            case.definition += &setting;
            if !usual.contains(&(key, value)) {
                case.label += &setting;
                case.floors = None;
            }
            Ok(case)
        };
        let each = cases.iter().flat_map(|case| values.split('/').map(|value| with(case, value)));
        cases = each.collect::<Result<_>>()?;
    }
    Ok(cases)
}

/// What follows the first colon.
fn pairs(text: &str) -> Result<Vec<(&str, &str)>> {
    let settings = text.split(':').skip(1);
    settings
        .map(|s| s.split_once('=').with_context(|| format!("\"{s}\" is not KEY=VALUE")))
        .collect()
}

pub fn help() -> String {
    let operations =
        ops::ALL.iter().map(|op| format!("  {:16}{} ({})\n", op.name, op.about, op.parameters));
    let presets = presets().map(|preset| format!("  {:19}{}\n", preset.name, preset.definition));
    format!(
        "Operations, and the parameters that each takes:\n{}\nParameters:\n{}\n\nPresets. \
         Those down to csr2csc are the set \"wide\", and those that start with mkl- the set \"mkl\":\n{}",
        operations.collect::<String>(),
        params::HELP,
        presets.collect::<String>()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(request: &str, types: &[Type]) -> Result<Vec<String>> {
        Ok(parse(&[request.into()], types)?.into_iter().map(|case| case.label).collect())
    }

    #[test]
    fn sets_prefixes_and_lists_of_values_expand() {
        assert_eq!(labels("wide", &[]).unwrap().len(), 41);
        assert_eq!(labels("all", &[]).unwrap()[0], "first-call");
        assert_eq!(labels("sddmm1*", &[]).unwrap(), ["sddmm10-i64", "sddmm128-f16"]);
        assert_eq!(labels("spmm8-col:n=8/9", &[]).unwrap(), ["spmm8-col", "spmm8-col:n=9"]);
        assert_eq!(labels("spmv", &[Type::C32]).unwrap(), ["spmv:type=c32"]);
        assert_eq!(labels("spmv16", &[Type::F64]).unwrap(), ["spmv16"]);
    }

    #[test]
    fn a_parameter_that_would_be_ignored_is_refused() {
        for request in ["spmv:layout=row", "spmm:n=0", "spmm:n", "spmm:type=f8", "spmvv", "x*"] {
            assert!(labels(request, &[]).is_err(), "{request}");
        }
    }
}
