//! A report ends its process, so each test runs itself again as a child, once for each wave size.

use simgpu::api::*;
use std::ffi::CString;
use std::process::Command;
use std::{env, ptr, thread};

pub const NULL_STREAM: usize = 0;

/// `name => ["words", ...] { body }` must be reported in those words; `name { body }` must pass.
macro_rules! cases {
    ($($name:ident $(=> [$($words:expr),+])? $body:block)*) => {$(
        #[test]
        fn $name() {
            $crate::harness::isolate(&[$($($words),+)?], || $body);
        }
    )*};
}

pub fn isolate(report: &[&str], body: fn()) {
    isolate_at(&["32", "64"], report, body);
}

pub fn isolate_at(waves: &[&str], report: &[&str], body: fn()) {
    const FINISHED: &str = "the body ran to its end";
    if env::var_os("SIMGPU_TEST_CHILD").is_some() {
        body();
        return eprintln!("{FINISHED}");
    }
    for &wave in waves {
        let output = Command::new(env::current_exe().unwrap())
            .args(["--exact", "--nocapture", thread::current().name().unwrap()])
            .envs([("SIMGPU_TEST_CHILD", "1"), ("SIMGPU_WAVE", wave), ("SIMGPU_TIMEOUT", "3")])
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        let (status, words) = if report.is_empty() { (0, &[FINISHED][..]) } else { (86, report) };
        assert_eq!(output.status.code(), Some(status), "at wave size {wave}:\n{stderr}");
        for words in words {
            assert!(stderr.contains(words), "no {words:?} at wave size {wave}:\n{stderr}");
        }
    }
}

#[track_caller]
pub fn ok(status: i32) {
    assert_eq!(status, 0);
}

/// What a call stores through its first argument.
#[track_caller]
pub fn get<T: Default>(call: impl FnOnce(Option<&mut T>) -> i32) -> T {
    let mut value = T::default();
    ok(call(Some(&mut value)));
    value
}

pub fn wave() -> usize {
    get(|out| hipDeviceGetAttribute(out, 87, 0)) as usize
}

pub fn new_stream() -> usize {
    get(|out| hipStreamCreate(out))
}

pub fn allocate(bytes: usize) -> usize {
    get(|out| hipMalloc(out, bytes))
}

pub fn upload<T>(values: &[T]) -> usize {
    let device = allocate(size_of_val(values));
    // SAFETY: the source is a slice of that size.
    ok(unsafe { hipMemcpy(device, values.as_ptr() as usize, size_of_val(values), 1) });
    device
}

pub fn download<T: Clone + Default>(device: usize, count: usize) -> Vec<T> {
    let mut values = vec![T::default(); count];
    // SAFETY: the destination is a slice of that size.
    ok(unsafe { hipMemcpy(values.as_mut_ptr() as usize, device, size_of_val(&*values), 2) });
    values
}

pub struct Compiled {
    pub code: Vec<u8>,
    pub lowered_name: CString,
}

/// Compiles `header`, which the source includes as `parts/test.hip`. An error is the log.
pub fn compile(header: &str, name: &str) -> Result<Compiled, String> {
    let c = |text: &str| CString::new(text).unwrap();
    let (header, name) = (c(header), c(name));
    let target = if wave() == 32 { "gfx1100" } else { "gfx942" };
    let options = [format!("--offload-arch={target}"), format!("-DWAVE={}", wave())];
    let options = [&options[0], "-O3", "-std=c++17", &options[1]].map(c);
    let options = options.each_ref().map(|option| option.as_ptr());
    // SAFETY: hiprtc's contracts, with C strings and buffers of the sizes that it states.
    unsafe {
        let (source, path) =
            (c"#include \"parts/test.hip\"\n".as_ptr(), c"parts/test.hip".as_ptr());
        let program = get(|out| hiprtcCreateProgram(out, source, path, 1, &header.as_ptr(), &path));
        ok(hiprtcAddNameExpression(program.as_mut(), name.as_ptr()));
        let result = if hiprtcCompileProgram(program.as_mut(), 4, options.as_ptr()) == 0 {
            let mut code = vec![0; get(|out| hiprtcGetCodeSize(program.as_ref(), out))];
            ok(hiprtcGetCode(program.as_ref(), code.as_mut_ptr()));
            let lowered = get(|out| hiprtcGetLoweredName(program.as_ref(), name.as_ptr(), out));
            Ok(Compiled { code, lowered_name: std::ffi::CStr::from_ptr(lowered).into() })
        } else {
            let mut log = vec![0; get(|out| hiprtcGetProgramLogSize(program.as_ref(), out))];
            ok(hiprtcGetProgramLog(program.as_ref(), log.as_mut_ptr()));
            Err(String::from_utf8(log).unwrap())
        };
        ok(hiprtcDestroyProgram(Some(&mut Some(Box::from_raw(program)))));
        result
    }
}

#[derive(Clone, Copy)]
pub struct Kernel(&'static FunctionHandle);

impl Kernel {
    /// The kernel `k` of `source`.
    pub fn new(source: &str) -> Kernel {
        Kernel::named(source, "k")
    }

    pub fn named(source: &str, name: &str) -> Kernel {
        let compiled = compile(source, name).unwrap_or_else(|log| panic!("{log}"));
        // SAFETY: the code object is whole, and handles last for ever.
        unsafe {
            let module = get(|out| hipModuleLoadData(out, compiled.code.as_ptr()));
            let name = compiled.lowered_name.as_ptr();
            Kernel(&*get(|out| hipModuleGetFunction(out, module.as_ref(), name)))
        }
    }

    /// Launches with HIP's two ways of passing arguments, of which one is null.
    pub fn launch_raw(
        self,
        [[gx, gy, gz], [bx, by, bz]]: [[u32; 3]; 2],
        stream: usize,
        arguments: *const *const u8,
        extra: *const usize,
    ) {
        let kernel = Some(self.0);
        // SAFETY: the tests pass arrays that HIP's rules allow.
        ok(unsafe {
            hipModuleLaunchKernel(kernel, gx, gy, gz, bx, by, bz, 0, stream, arguments, extra)
        });
    }

    pub fn launch(self, shape: [[u32; 3]; 2], stream: usize, words: &[usize]) {
        let size = size_of_val(words);
        let extra = [1, words.as_ptr() as usize, 2, &raw const size as usize, 3];
        self.launch_raw(shape, stream, ptr::null(), extra.as_ptr());
    }

    /// Launches on the null stream, and waits.
    pub fn run(self, blocks: usize, threads: usize, words: &[usize]) {
        self.launch([[blocks as u32, 1, 1], [threads as u32, 1, 1]], NULL_STREAM, words);
        ok(hipDeviceSynchronize());
    }
}

pub const ONE_THREAD: [[u32; 3]; 2] = [[1; 3]; 2];

/// Sets `*x = *x * 10 + digit`, so the number spells the order of launches.
pub fn append_digit() -> Kernel {
    Kernel::new("__global__ void k(long* x, long digit) { *x = *x * 10 + digit; }")
}

/// Runs `body` as a kernel with `int* out` and a global thread number `t`, and gives `out[t]`.
pub fn per_thread(blocks: usize, threads: usize, body: &str) -> Vec<i32> {
    let source = format!(
        "__global__ void k(int* out) {{ int t = blockIdx.x * blockDim.x + threadIdx.x; {body} }}"
    );
    let out = upload(&vec![0; blocks * threads]);
    Kernel::new(&source).run(blocks, threads, &[out]);
    download(out, blocks * threads)
}

pub fn table(count: usize, value: impl Fn(usize) -> usize) -> Vec<i32> {
    (0..count).map(|index| value(index) as i32).collect()
}
