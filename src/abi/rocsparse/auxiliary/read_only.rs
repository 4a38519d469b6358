//! Descriptors that are only read. Each is the writable kind under another C type.

#[cfg(since = "7.2")]
use super::sell;
use super::{dense, spmat, spmat_formats, spmat_parts, spvec};
use crate::prelude::*;

macro_rules! read_only {
    ($($module:ident::$writable:ident as $name:ident;)+) => {$(
        /// As the function without `const_` in its name, for a descriptor that is only read.
        #[entry(read_only)]
        use $module::$writable as $name;
    )+};
}

read_only! {
    spmat_formats::rocsparse_create_bell_descr as rocsparse_create_const_bell_descr;
    spmat_formats::rocsparse_create_coo_descr as rocsparse_create_const_coo_descr;
    spmat_formats::rocsparse_create_csc_descr as rocsparse_create_const_csc_descr;
    spmat_formats::rocsparse_create_csr_descr as rocsparse_create_const_csr_descr;
    dense::rocsparse_create_dnmat_descr as rocsparse_create_const_dnmat_descr;
    dense::rocsparse_create_dnvec_descr as rocsparse_create_const_dnvec_descr;
    spvec::rocsparse_create_spvec_descr as rocsparse_create_const_spvec_descr;
    spmat_parts::rocsparse_bell_get as rocsparse_const_bell_get;
    spmat_parts::rocsparse_bsr_get as rocsparse_const_bsr_get;
    spmat_parts::rocsparse_coo_aos_get as rocsparse_const_coo_aos_get;
    spmat_parts::rocsparse_coo_get as rocsparse_const_coo_get;
    spmat_parts::rocsparse_csc_get as rocsparse_const_csc_get;
    spmat_parts::rocsparse_csr_get as rocsparse_const_csr_get;
    dense::rocsparse_dnmat_get as rocsparse_const_dnmat_get;
    dense::rocsparse_dnmat_get_values as rocsparse_const_dnmat_get_values;
    dense::rocsparse_dnvec_get as rocsparse_const_dnvec_get;
    dense::rocsparse_dnvec_get_values as rocsparse_const_dnvec_get_values;
    spmat_parts::rocsparse_ell_get as rocsparse_const_ell_get;
    spmat::rocsparse_spmat_get_values as rocsparse_const_spmat_get_values;
    spvec::rocsparse_spvec_get as rocsparse_const_spvec_get;
    spvec::rocsparse_spvec_get_values as rocsparse_const_spvec_get_values;
}

#[cfg(since = "7.2")]
read_only! {
    spmat_formats::rocsparse_create_bsr_descr as rocsparse_create_const_bsr_descr;
    sell::rocsparse_create_sell_descr as rocsparse_create_const_sell_descr;
    sell::rocsparse_sell_get as rocsparse_const_sell_get;
}
