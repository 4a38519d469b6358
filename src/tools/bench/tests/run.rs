//! The whole program, on the CPU. Our libraries must have been built beside it: `make library`.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

const BENCH: &str = env!("CARGO_BIN_EXE_rocsparse-bench");

fn bench(args: &[&str]) -> (Output, Value) {
    let usual = ["--backend", "cpu", "--api", "cusparse", "--threads=1", "--budget=0", "--json"];
    let output = Command::new(BENCH).args(usual).args(args).output().unwrap();
    let report = serde_json::from_slice(&output.stdout);
    let report = report.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    (output, report)
}

#[test]
fn every_operation_gives_the_same_result_through_both_interfaces() {
    let folder = tempfile::tempdir().unwrap();
    let (peer, chart) =
        (Path::new(BENCH).with_file_name("librocsparse.so"), folder.path().join("a"));
    let (output, report) = bench(&[
        "--op=wide,bsrmv-2,spgemm-rap,ic0,coosort,csrgeam,gtsv:n=3",
        "--op=spmm32-bsr4:layout=col,spmv16:values=symmetric/stencil:transpose=yes",
        &format!("--peer={}", peer.display()),
        &format!("--chart={}", chart.display()),
        "small-mesh:size=50",
    ]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    // rocSPARSE lacks these, so they are held to sums on the host.
    let lacking = ["spmv16", "spmv-sell", "spmm256-bf16-best", "spmm32-bsr4", "sddmm128-f16"];
    let tables = report["tables"].as_array().unwrap();
    assert_eq!(tables.len(), 50);
    for table in tables {
        let name = table["operation"].as_str().unwrap();
        let has_peer = !lacking.contains(&name) && !name.starts_with("spmv16");
        assert!(table["matrices"][0]["ours"]["microseconds"].is_f64(), "{table}");
        assert_eq!(table["matrices"][0]["ratio"].is_f64(), has_peer, "{table}");
        assert!(!table["notes"].to_string().contains("not checked"), "{table}");
    }
    assert!(fs::read_to_string(chart).unwrap().contains(">spmm47-best<"));
}

#[test]
fn a_library_that_computes_nothing_fails() {
    let folder = tempfile::tempdir().unwrap();
    let idle = folder.path().join("libcusparse.so");
    let mut build = cc::Build::new();
    build
        .target(target_triple::TARGET)
        .host(target_triple::HOST)
        .opt_level(0)
        .cargo_metadata(false);
    let mut compile = build.get_compiler().to_command();
    assert!(compile.args(["-shared", "tests/idle.c", "-o"]).arg(&idle).status().unwrap().success());

    let variant = format!("--variant=idle:lib={}", idle.display());
    let (output, report) = bench(&["--no-peer", "--op=spmv64-oneshot", &variant, "tiny"]);

    assert!(!output.status.success());
    let note = report["tables"][0]["notes"][0].as_str().unwrap();
    assert!(note.starts_with("tiny: FAILED: idle: wrong result: element 0 is -4.9152e4"), "{note}");
}
