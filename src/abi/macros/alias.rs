//! `#[entry] use target as name;`, which becomes an entry point that calls the target's body.
//!
//! An attribute sees only its own item. So each function leaves a macro that repeats its signature,
//! and an alias has that macro put the signature under `#[forward]`.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, ItemFn, Meta, Path, Token, Type};

use crate::{Options, body_of, docs, parameters};

pub struct Alias {
    attributes: Vec<Attribute>,
    target: Path,
    name: Ident,
}

impl Parse for Alias {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (attributes, _) = (Attribute::parse_outer(input)?, input.parse::<Token![use]>()?);
        let (target, _) = (Path::parse_mod_style(input)?, input.parse::<Token![as]>()?);
        let (name, _) = (input.parse()?, input.parse::<Token![;]>()?);
        Ok(Self { attributes, target, name })
    }
}

fn signature_of(function: &Ident) -> Ident {
    format_ident!("{function}_signature")
}

/// The macro that repeats a function's comment and signature, after the attribute that it is given.
pub fn leave_signature(function: &ItemFn) -> TokenStream {
    let (name, docs, signature) =
        (signature_of(&function.sig.ident), docs(function), &function.sig);
    quote! {
        #[allow(unused_macros)]
        macro_rules! #name { (#[$forward:meta]) => { #[$forward] #docs #signature {} } }
        #[allow(unused_imports)]
        pub(crate) use #name;
    }
}

impl Alias {
    /// Something that the target has left beside itself.
    fn beside_target(&self, name: fn(&Ident) -> Ident) -> Path {
        let mut path = self.target.clone();
        path.segments.last_mut().into_iter().for_each(|last| last.ident = name(&last.ident));
        path
    }

    pub fn fetch_signature(&self, options: Options) -> TokenStream {
        let (Self { attributes, target, name }, fetch) = (self, self.beside_target(signature_of));
        let forward = quote!(::abi::forward((#options) #(#attributes)* use #target as #name;));
        quote!(self::#fetch! { #[#forward] })
    }

    /// The entry point, given the target's comment and signature.
    pub fn forward(&self, options: Options, target: &ItemFn) -> syn::Result<TokenStream> {
        let (mut letters, mut fixed, mut constants) = (Vec::new(), Vec::new(), None);
        for option in options {
            match option {
                Meta::NameValue(pair) => fixed.push((pair.path, pair.value)),
                Meta::List(list) if list.path.is_ident("read_only") => {
                    constants = Some(list.parse_args_with(Options::parse_terminated)?)
                }
                Meta::Path(path) if path.is_ident("read_only") => constants = Some(Options::new()),
                letter => letters.push(letter),
            }
        }
        let (mut kept, mut arguments) = (Vec::new(), Vec::new());
        for (name, ty) in parameters(target)? {
            let is_among = |names: &Options| {
                names.is_empty() || names.iter().any(|it| it.path().is_ident(name))
            };
            if let Some(k) = fixed.iter().position(|(path, _)| path.is_ident(name)) {
                let (value, new) = (fixed.remove(k).1, quote!(::abi::Arg::new));
                // It stands in for a C caller's argument, and so makes that caller's promise.
                arguments.push(quote!(unsafe { #new(stringify!(#name), #value, false, &loans) }));
            } else if let Some(ty) =
                read_only(ty).filter(|_| constants.as_ref().is_some_and(is_among))
            {
                kept.push(quote!(#name: #ty));
                arguments.push(quote!(#name.cast()));
            } else {
                kept.push(quote!(#name: #ty));
                arguments.push(quote!(#name));
            }
        }
        if let Some((path, _)) = fixed.first() {
            return Err(Error::new_spanned(path, "the target has no such parameter"));
        }
        let (Self { attributes, name, .. }, body) = (self, self.beside_target(body_of));
        let (inherited, generics) =
            (attributes.is_empty().then(|| docs(target)), &target.sig.generics);
        let precision = (!letters.is_empty()).then(|| quote!(::<T>));
        Ok(quote! {
            #inherited #(#attributes)*
            #[::abi::entry(#(#letters),*)]
            #[allow(unused_variables, clippy::undocumented_unsafe_blocks)]
            fn #name #generics(#(#kept),*) -> Result {
                let loans = ::abi::Loans::default();
                #body #precision(#(#arguments),*)
            }
        })
    }
}

/// What a descriptor, or one of its arrays, is in a function for descriptors that are only read.
fn read_only(ty: &Type) -> Option<TokenStream> {
    let ty = quote!(#ty).to_string();
    let changes = [
        ("c_void", "mut c_void", "const c_void"),
        ("_descr", "rocsparse_", "rocsparse_const_"),
        ("Descr_t", "cusparse", "cusparseConst"),
    ];
    let (_, old, new) = changes.into_iter().find(|change| ty.ends_with(change.0))?;
    ty.replace(old, new).parse().ok()
}
