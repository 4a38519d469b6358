//! The prelude's ordered accesses, against "Memory Model" in LLVM's "User Guide for AMDGPU Backend".

use crate::harness::*;
use std::fs;
use std::path::{Path, PathBuf};

fn kernels() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../kernels")
}

/// A file under kernels/, with its includes in place.
fn expand(file: &str) -> String {
    let line = |line: &str| match line.strip_prefix("#include \"") {
        Some(name) => expand(name.trim_end_matches('"')),
        None => format!("{line}\n"),
    };
    fs::read_to_string(kernels().join(file)).unwrap().lines().map(line).collect()
}

/// Checks what `call` becomes: its accesses, waits for them and cache operations, without operands.
///
/// The model lets the compiler drop a wait for what is already done. So each call comes once after
/// a store and a load that are still in flight, and once after a load that has come back.
#[track_caller]
fn expect(call: &str, gfx942: &str, gfx1100: &str) {
    for (value, is_settled) in [("7", false), ("loaded", true)] {
        let source = format!(
            r#"{}
               KERNEL(64) k(i32* data, i32* flag) {{
                   data += threadIdx.x, flag += threadIdx.x;
                   data[64] = 1;
                   i32 loaded = *(i32*)__builtin_assume_aligned(data + data[0], 4), value = {value}, seen = 0;
                   asm volatile("s_setprio 1" : "+v"(value) :: "memory");
                   {call};
                   asm volatile("s_setprio 2" ::: "memory");
                   data[128] = loaded + seen;
               }}"#,
            expand("prelude.hip")
        );
        let Compiled { code, lowered_name } = compile(&source, "k").unwrap();
        let listing = simgpu::machine::listing(&code, lowered_name.to_str().unwrap());
        let between = listing.split(|line| line.starts_with("s_setprio")).nth(1).unwrap();
        let got: Vec<_> =
            between.iter().map(|line| essence(line)).filter(|line| !line.is_empty()).collect();

        let steps = if wave() == 64 { gfx942 } else { gfx1100 }.split("; ");
        let needed = steps.filter(|step| !(is_settled && step.ends_with('?')));
        let expected: Vec<_> = needed.map(|step| step.trim_end_matches('?')).collect();
        assert_eq!(got, expected, "{call}, with the value {value}");
    }
}

fn essence(line: &str) -> String {
    let matters = |word: &&str| {
        ["global_", "flat_", "buffer_", "s_waitcnt_vscnt"]
            .iter()
            .any(|start| word.starts_with(start))
            || ["sc0", "sc1", "glc", "vmcnt(0)"].contains(word)
    };
    line.split(' ').filter(matters).collect::<Vec<_>>().join(" ")
}

/// The blocks add up what they all wrote, in the one that draws the last ticket.
fn last_block_sums(draw: &str) -> i32 {
    let source = format!(
        "{}
         KERNEL(256) k(i32* parts, i32* tickets) {{
             __shared__ i32 ticket;
             parts[blockIdx.x * 256 + threadIdx.x] = 1;
             __syncthreads();
             if (threadIdx.x == 0) {{ {draw}; }}
             __syncthreads();
             if (ticket == 9) for (int b = 0; b < 10; b++) atomic_add(tickets + 1, parts[b * 256 + threadIdx.x]);
         }}",
        expand("prelude.hip")
    );
    let tickets = upload(&[0, 0]);
    Kernel::new(&source).run(10, 256, &[allocate(4 * 2560), tickets]);
    download(tickets, 2)[1]
}

cases! {
    relaxed_accesses_pass_the_caches_that_blocks_do_not_share {
        expect("seen = load_relaxed(flag)", "global_load_dword sc1", "global_load_b32 glc");
        expect("store_relaxed(flag, value)", "global_store_dword sc1", "global_store_b32");
    }

    an_acquire_waits_and_then_invalidates {
        expect(
            "seen = load_acquire(flag)",
            "global_load_dword sc1; vmcnt(0); buffer_inv sc1",
            "global_load_b32 glc; vmcnt(0); buffer_gl1_inv; buffer_gl0_inv",
        );
    }

    a_release_writes_back_and_waits {
        expect(
            "store_release(flag, value)",
            "buffer_wbl2 sc1; vmcnt(0)?; vmcnt(0); global_store_dword sc1",
            "vmcnt(0)?; s_waitcnt_vscnt; global_store_b32",
        );
    }

    a_releasing_addition_does_the_same {
        expect(
            "add_release(flag, value)",
            "buffer_wbl2 sc1; vmcnt(0)?; vmcnt(0); global_atomic_add",
            "vmcnt(0)?; s_waitcnt_vscnt; global_atomic_add_u32",
        );
    }

    an_ordered_addition_does_both {
        expect(
            "seen = add_ordered(flag, value)",
            "buffer_wbl2 sc1; vmcnt(0)?; vmcnt(0); global_atomic_add sc0; vmcnt(0); buffer_inv sc1",
            "vmcnt(0)?; s_waitcnt_vscnt; global_atomic_add_u32 glc; vmcnt(0); buffer_gl1_inv; buffer_gl0_inv",
        );
    }

    blocks_may_exchange_through_an_ordered_addition {
        assert_eq!(last_block_sums("ticket = add_ordered(tickets, 1)"), 2560);
    }
}

#[test]
fn a_missing_release() {
    isolate_at(&["64"], &["a race between blocks", "that block has not released"], || {
        last_block_sums("ticket = atomic_add(tickets, 1); load_acquire(tickets)");
    });
}

#[test]
fn a_missing_acquire() {
    isolate_at(&["64"], &["a race between blocks", "this one has not acquired"], || {
        last_block_sums("before_release(); ticket = atomic_add(tickets, 1)");
    });
}

/// hiprtc 6.3.3 itself has this bug, which the prelude works around.
#[test]
fn a_release_whose_wait_the_compiler_drops() {
    isolate_at(&["64"], &["a release does not wait for its write-back"], || {
        per_thread(
            1,
            1,
            "if (int v = out[t]) __hip_atomic_store(out + v, v, __ATOMIC_RELEASE, 4);",
        );
    });
}

#[test]
fn only_the_prelude_orders_memory() {
    const SPELLINGS: [&str; 6] =
        ["volatile", "__threadfence", "_atomic_", "__builtin_amdgcn", "asm(", "asm ("];
    let (mut paths, mut files) = (vec![kernels()], 0);
    while let Some(path) = paths.pop() {
        if path.is_file() {
            let text = fs::read_to_string(&path).unwrap();
            for code in text.lines().filter_map(|line| line.split("//").next()) {
                assert!(
                    !SPELLINGS.iter().any(|word| code.contains(word)),
                    "{}: {code}",
                    path.display()
                );
            }
            files += 1;
        } else if !path.ends_with("prelude") {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        }
    }
    assert!(files > 30);
}
