//! Rewrites g++'s assembly: links sites and failed checks to the simulator, marks loops, gives
//! `__shared__` variables their margins, and appends the tables of `abi`.

use super::abi::{MAX_DEPTH, SHARED_MARGIN, State};
use super::flow::{self, Node, Place};
use std::collections::HashMap;
use std::mem::offset_of;

#[derive(Default)]
struct Output {
    text: String,
    sites: String,
    shared: String,
    bounds: String,
    names: String,
    last_rank: u32,
}

macro_rules! emit {
    ($to:expr, $($format:tt)*) => {{
        $to += &format!($($format)*);
        $to.push('\n');
    }};
}

fn split(line: &str) -> (&str, &str) {
    line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""))
}

/// The name of the function that `line` calls.
fn callee(line: &str) -> Option<&str> {
    let (mnemonic, operand) = split(line);
    (mnemonic == "call").then(|| operand.trim_end_matches("@PLT"))
}

fn is_site(line: &str) -> bool {
    callee(line) == Some("simgpu_wait")
}

/// The access, such as `load4`, whose failed check `line` reports.
fn failed_access(line: &str) -> Option<&str> {
    callee(line)?.strip_prefix("__asan_report_")
}

/// The label that `line` defines, if jumps can lead there: debugging labels have letters.
fn jump_label(line: &str) -> Option<&str> {
    let label = line.strip_suffix(':')?;
    label.strip_prefix(".L")?.bytes().all(|byte| byte.is_ascii_digit()).then_some(label)
}

fn jump_target(line: &str) -> Option<&str> {
    let (mnemonic, operand) = split(line);
    (line.starts_with('\t') && mnemonic.starts_with('j')).then_some(operand)
}

fn never_falls_through(line: &str) -> bool {
    matches!(split(line).0, "jmp" | "ret" | "ud2") || failed_access(line).is_some()
}

pub fn rewrite(assembly: &str) -> String {
    let mut out = Output::default();
    let mut lines = assembly.lines();
    let mut no_ops = 0;
    while let Some(line) = lines.next() {
        match split(line) {
            ("nop", _) => no_ops += 1,
            (".comm", operands) if operands.starts_with("_ZZ") => out.shared_variable(operands),
            (".type", operands) if operands.ends_with(", @function") => {
                let name = operands.trim_end_matches(", @function");
                if no_ops > 0 {
                    emit!(out.bounds, ".quad {name}, {}, 0", std::mem::take(&mut no_ops));
                }
                emit!(out.text, "{line}");
                let body: Vec<_> = lines.by_ref().take_while(|l| split(l).0 != ".size").collect();
                out.function(&body);
                emit!(out.text, ".size {name}, .-{name}");
            }
            _ => emit!(out.text, "{line}"),
        }
    }
    out.finish()
}

/// Cuts a function into basic blocks.
fn basic_blocks<'a>(lines: &'a [&'a str]) -> (Vec<&'a [&'a str]>, Vec<Node>) {
    let continues = |line: &&str, next: &&str| {
        jump_target(line).is_none() && !never_falls_through(line) && jump_label(next).is_none()
    };
    let blocks: Vec<_> = lines.chunk_by(continues).collect();
    let labelled = blocks.iter().enumerate().filter_map(|(i, b)| Some((jump_label(b[0])?, i)));
    let labelled: HashMap<_, _> = labelled.collect();
    let node = |(index, block): (usize, &&[&str])| {
        let last = block[block.len() - 1];
        let jump = jump_target(last).and_then(|target| labelled.get(target).copied());
        let next = (!never_falls_through(last) && index + 1 < blocks.len()).then_some(index + 1);
        let sites = block.iter().filter(|line| is_site(line)).count() as u32;
        Node { successors: jump.into_iter().chain(next).collect(), sites }
    };
    let nodes = blocks.iter().enumerate().map(node).collect();
    (blocks, nodes)
}

impl Output {
    fn function(&mut self, lines: &[&str]) {
        let (blocks, nodes) = basic_blocks(lines);
        for (block, mut place) in blocks.iter().zip(flow::places(&nodes, &mut self.last_rank)) {
            let (label, rest) = block.split_at(jump_label(block[0]).map_or(0, |_| 1));
            label.iter().for_each(|line| emit!(self.text, "{line}"));
            if place.is_head && place.loop_ends.len() <= MAX_DEPTH {
                // A plain store, because the flags may be live.
                let byte = offset_of!(State, loop_heads) + place.loop_ends.len() - 1;
                emit!(self.text, "movb $1, simgpu_state+{byte}(%rip)");
            }
            for line in rest {
                if is_site(line) {
                    self.site(&place);
                    place.rank += 1;
                } else if let Some(access) = failed_access(line) {
                    self.failed_check(access);
                } else if !callee(line).is_some_and(|name| name.starts_with("__asan_")) {
                    emit!(self.text, "{line}");
                }
            }
        }
    }

    /// Calls `State::wait`, adding the site as its fourth argument.
    fn site(&mut self, Place { rank, loop_ends, .. }: &Place) {
        emit!(self.text, ".Lwait{rank}: leaq .Lsite{rank}(%rip), %rcx");
        emit!(self.text, "call *simgpu_state+{}(%rip)", offset_of!(State, wait));
        emit!(self.sites, ".balign 8\n.Lsite{rank}: .quad .Lwait{rank}\n.long {rank}");
        for depth in 0..MAX_DEPTH {
            emit!(self.sites, ".long {}", loop_ends.get(depth).unwrap_or(&0));
        }
    }

    /// Calls `State::fault`. The address is in place, and so is a size that the name lacks.
    fn failed_check(&mut self, access: &str) {
        if let Ok(size) = access.trim_start_matches(char::is_alphabetic).parse::<u32>() {
            emit!(self.text, "movl ${size}, %esi");
        }
        emit!(self.text, "movl ${}, %edx", u8::from(access.starts_with("store")));
        emit!(self.text, "leaq 0(%rip), %rcx");
        emit!(self.text, "call *simgpu_state+{}(%rip)", offset_of!(State, fault));
    }

    fn shared_variable(&mut self, operands: &str) {
        let mut operands = operands.split(',');
        let (name, size) = (operands.next().unwrap_or(""), operands.next().unwrap_or("0"));
        emit!(self.text, ".pushsection .bss\n.balign 128\n.zero {SHARED_MARGIN}");
        emit!(self.text, "{name}: .zero {size}\n.balign 8\n.zero {SHARED_MARGIN}\n.popsection");
        emit!(self.names, ".Lname{name}: .string \"{name}\"");
        emit!(self.shared, ".quad {name}, {size}, .Lname{name}");
    }

    fn finish(mut self) -> String {
        emit!(self.text, ".data\n{}{}", self.names, self.sites);
        emit!(self.text, ".hidden __ehdr_start, _end");
        let tables = [
            ("simgpu_shared", self.shared.as_str()),
            ("simgpu_bounds", self.bounds.as_str()),
            ("simgpu_extent", ".quad __ehdr_start, _end, 0\n.quad simgpu_state, 0, 0\n"),
        ];
        for (name, facts) in tables {
            emit!(self.text, ".globl {name}\n.balign 8\n{name}:\n{facts}.quad 0, 0, 0");
        }
        self.text
    }
}
