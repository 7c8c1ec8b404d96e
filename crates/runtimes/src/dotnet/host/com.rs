//! The little of COM that the debugging library needs.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::{self, NonNull};

use super::Answer;

pub(super) type HResult = i32;
pub(super) const OK: HResult = 0;
pub(super) const FAILED: HResult = 0x8000_4005_u32.cast_signed();
pub(super) const NO_INTERFACE: HResult = 0x8000_4002_u32.cast_signed();
pub(super) const NOT_IMPLEMENTED: HResult = 0x8000_4001_u32.cast_signed();

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(super) struct Guid(u32, u16, u16, [u8; 8]);

impl Guid {
    pub(super) const fn new(digits: u128) -> Self {
        Self((digits >> 96) as u32, (digits >> 80) as u16, (digits >> 64) as u16, (digits as u64).to_be_bytes())
    }
}

/// One reference to an object of the library.
pub(super) struct Interface(NonNull<*const *const c_void>);

/// Calls the method in a slot of an [`Interface`]. The arguments must be those that it is declared with.
macro_rules! call {
    (@any $argument:expr) => { _ };
    ($interface:expr, $slot:expr $(, $argument:expr)* $(,)?) => {{
        let (this, method) = $interface.method($slot);
        let method = std::mem::transmute::<
            *const std::ffi::c_void,
            unsafe extern "system" fn(*mut std::ffi::c_void $(, call!(@any $argument))*) -> $crate::dotnet::host::com::HResult,
        >(method);
        method(this $(, $argument)*)
    }};
}
pub(super) use call;

impl Interface {
    /// # Safety
    /// When `create` succeeds, it must have left its argument null or stored a counted reference there.
    pub(super) unsafe fn create(what: &str, create: impl FnOnce(*mut *mut c_void) -> HResult) -> Answer<Self> {
        let mut object = ptr::null_mut();
        check(create(&raw mut object), what)?;
        NonNull::new(object.cast()).map(Self).ok_or_else(|| format!("could not {what}"))
    }

    pub(super) fn query(&self, id: Guid) -> Answer<Self> {
        // SAFETY: the first slot of every interface is `QueryInterface`.
        unsafe { Self::create("provide an interface", |out| call!(self, 0, &raw const id, out)) }
    }

    /// # Safety
    /// The interface must have that many methods.
    pub(super) unsafe fn method(&self, slot: usize) -> (*mut c_void, *const c_void) {
        // SAFETY: a COM object starts with a pointer to its table of methods.
        (self.0.as_ptr().cast(), unsafe { *self.0.read().add(slot) })
    }
}

impl Drop for Interface {
    fn drop(&mut self) {
        // SAFETY: the third slot of every interface is `Release`, and this reference is ours.
        unsafe { call!(self, 2) };
    }
}

/// `what` completes the sentence "could not ...".
pub(super) fn check(result: HResult, what: &str) -> Answer<()> {
    if result < 0 { Err(format!("could not {what} (error {result:#010x})")) } else { Ok(()) }
}

/// Reads text through `fill`, which takes a buffer, its length, and where to say what length it needs.
pub(super) fn text(what: &str, fill: impl Fn(*mut u16, u32, *mut u32) -> HResult) -> Answer<String> {
    const LONGEST: u32 = 1 << 22;
    let mut buffer = vec![0; 256];
    loop {
        let mut needed = 0;
        check(fill(buffer.as_mut_ptr(), buffer.len() as u32, &raw mut needed), what)?;
        if needed.min(LONGEST) as usize <= buffer.len() {
            return Ok(String::from_utf16_lossy(buffer.split(|&unit| unit == 0).next().unwrap_or_default()));
        }
        buffer.resize(needed.min(LONGEST) as usize, 0);
    }
}
