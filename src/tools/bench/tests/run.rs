//! The whole program, on the CPU. Our libraries must have been built beside it: `make library`.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

const BENCH: &str = env!("CARGO_BIN_EXE_rocsparse-bench");

fn run(args: &[&str]) -> Output {
    let names_api = args.iter().any(|arg| arg.starts_with("--api"));
    let usual = &["--api=cusparse", "--budget=0"][usize::from(names_api)..];
    let mut command = Command::new(BENCH);
    command.args(usual).args(args).env("OMP_NUM_THREADS", "1");
    command.env_remove("ROCSPARSE_BACKEND").output().unwrap()
}

fn bench(args: &[&str]) -> (Output, Value) {
    let output = run(&[&["--backend=cpu", "--json"], args].concat());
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
fn the_routines_of_rocm_7_agree_with_the_older_ones_or_with_the_host() {
    let peer = Path::new(BENCH).with_file_name("librocsparse.so");
    let (output, report) = bench(&[
        "--api=rocsparse7",
        &format!("--peer={}", peer.display()),
        "--op=spmv64,spmv64-oneshot,spmv16,spmv-sell,spmv-extra,csrgeam",
        "--op=spsv-solve,spsm64,sptrsv-batch:n=3,sptrsv-ell,sptrsv-diagonal,ilu0,bsrilu0,ic0",
        "small-mesh:size=50",
    ]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let tables = report["tables"].as_array().unwrap();
    assert_eq!(tables.len(), 14);
    for table in tables {
        assert!(table["matrices"][0]["ours"]["microseconds"].is_f64(), "{table}");
        assert!(!table["notes"].to_string().contains("not checked"), "{table}");
    }
}

#[test]
fn composed_products_give_what_plain_ones_do() {
    let peer = Path::new(BENCH).with_file_name("librocsparse.so");
    let (output, report) = bench(&[
        "--op=beyond,spmv-generic",
        &format!("--peer={}", peer.display()),
        "small-queues:size=90",
    ]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let tables = report["tables"].as_array().unwrap();
    assert_eq!(tables.len(), 13);
    for table in tables {
        assert!(table["matrices"][0]["ours"]["microseconds"].is_f64(), "{table}");
        assert!(!table["notes"].to_string().contains("not checked"), "{table}");
    }
}

#[test]
fn solves_and_factorisations_are_checked_without_a_peer() {
    let (output, report) = bench(&[
        "--no-peer",
        "--op=ilu0:format=csr/bsr:type=f32/c64,ic0:format=csr/bsr:type=f64/c32",
        "--op=spsv:triangle=lower/upper:transpose=no/yes,bsrsv:transpose=no/yes",
        "--op=spsm:n=3:layout=row/col",
        "small-mesh:size=50",
        "small-web:size=50",
    ]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    for table in report["tables"].as_array().unwrap() {
        assert!(table["matrices"][0]["ours"]["microseconds"].is_f64(), "{table}");
        assert!(!table["notes"].to_string().contains("not checked"), "{table}");
    }
}

#[test]
fn products_and_solves_are_right_on_more_threads_than_processors() {
    let (output, report) = bench(&[
        "--no-peer",
        "--threads=7",
        "--op=spmv:format=csr/coo:transpose=no/yes,spmm:n=19:layout=row/col:transpose=no/yes",
        "--op=spsv:triangle=lower/upper,spsm:n=5,bsrsv:block=2,ilu0",
        "27pt:size=12000",
        "web:size=10000",
    ]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    for table in report["tables"].as_array().unwrap() {
        assert_eq!(table["matrices"].as_array().unwrap().len(), 2, "{table}");
        assert!(!table["notes"].to_string().contains("not checked"), "{table}");
    }
}

#[test]
fn progress_counts_the_steps_and_a_file_name_is_no_markup() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("<b>.mtx");
    fs::write(&file, "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2\n").unwrap();
    let output = run(&["--no-peer", "--op=spmv64,csr2csc", "tiny", file.to_str().unwrap()]);
    let [report, progress] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(progress.contains(" 1 of 4, about "), "{progress}");
    assert!(progress.contains(" 4 of 4, about 0 s left] csr2csc"), "{progress}");
    assert!(report.contains(r"| \<b\>") && !report.contains("<b>"), "{report}");
}

#[test]
fn a_chart_that_cannot_be_drawn_is_refused_before_any_measurement() {
    let folder = tempfile::tempdir().unwrap();
    for (file, option, reason) in
        [("no/a.svg", "--backend=cpu", "cannot write"), ("a.svg", "--no-peer", "--no-peer")]
    {
        let chart = folder.path().join(file);
        let output = run(&[option, "--chart", chart.to_str().unwrap(), "tiny"]);
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(errors.contains(reason) && !errors.contains("spmv"), "{errors}");
        assert!(!output.status.success() && !chart.exists());
    }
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

    let device = Path::new(BENCH).with_file_name("librocsparse.so");
    std::os::unix::fs::symlink(device, folder.path().join("librocsparse.so")).unwrap();
    let ours = format!("--lib-dir={}", folder.path().display());
    let (output, report) = bench(&["--no-peer", "--op=ilu0", &ours, "tiny"]);
    let note = report["tables"][0]["notes"][0].as_str().unwrap();
    assert!(!output.status.success() && note.contains("FAILED: wrong result"), "{note}");
}
