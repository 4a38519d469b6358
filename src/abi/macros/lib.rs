//! The `#[entry]` attribute.

mod alias;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Error, FnArg, ItemFn, Meta, Pat, ReturnType, Token, Type, parse_macro_input, parse_quote,
};

use crate::alias::Alias;

type Tokens = proc_macro::TokenStream;
type Options = Punctuated<Meta, Token![,]>;

/// Exports a function to C.
///
/// The parameters are written as C has them, and in the body each is an `abi::Arg`, so the body is
/// safe code. An enum is written `Enum<E>`, since C may pass any integer for it, and a descriptor
/// that the call fills `Filled<P>`. A function that returns `Result` runs inside the `boundary` that
/// is in scope, and gives C a `Status`. If its last parameter is the place for an error object, it runs
/// inside `reporting` too.
///
/// `#[entry(s, d, c, z)]` exports one function for each precision: the letter replaces the `X` in
/// the name, and its type replaces `T` (and `T::Real`).
///
/// On `use other as name;` it exports another entry point, or a [`macro@template`], under that name.
/// `parameter = value` leaves a parameter out and gives it that value. `read_only` makes descriptors
/// and their arrays `const`, and `read_only(a, b)` only those. Without a comment of its own, it has
/// the other's.
#[proc_macro_attribute]
pub fn entry(options: Tokens, item: Tokens) -> Tokens {
    let options = parse_macro_input!(options with Options::parse_terminated);
    if let Ok(alias) = syn::parse::<Alias>(item.clone()) {
        return alias.fetch_signature(options).into();
    }
    let function = parse_macro_input!(item as ItemFn);
    let (body, exports) = (body(&function), exports(options, &function));
    TokenStream::from_iter([body, exports.unwrap_or_else(Error::into_compile_error)]).into()
}

/// An entry point that C sees only through its aliases.
#[proc_macro_attribute]
pub fn template(_: Tokens, item: Tokens) -> Tokens {
    body(&parse_macro_input!(item as ItemFn)).into()
}

/// The second step of an alias.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn forward(alias: Tokens, target: Tokens) -> Tokens {
    let target = parse_macro_input!(target as ItemFn);
    let expand = |input: ParseStream| {
        let options;
        syn::parenthesized!(options in input);
        input.parse::<Alias>()?.forward(Options::parse_terminated(&options)?, &target)
    };
    expand.parse(alias).unwrap_or_else(Error::into_compile_error).into()
}

struct Precision {
    letter: String,
    value: Type,
    real: Type,
    in_words: &'static str,
}

impl Precision {
    fn of(option: &Meta) -> syn::Result<Self> {
        let letter = option.require_path_only()?.require_ident()?.to_string();
        let (value, real, in_words) = match letter.as_str() {
            "s" | "S" => ("f32", "f32", "single precision"),
            "d" | "D" => ("f64", "f64", "double precision"),
            "c" => ("rocsparse_float_complex", "f32", "single-precision complex"),
            "z" => ("rocsparse_double_complex", "f64", "double-precision complex"),
            "C" => ("cuComplex", "f32", "single-precision complex"),
            "Z" => ("cuDoubleComplex", "f64", "double-precision complex"),
            "H" => ("__half", "__half", "half precision"),
            "i" => ("rocsparse_int", "rocsparse_int", "integers"),
            _ => return Err(Error::new_spanned(option, "not a precision")),
        };
        Ok(Self { letter, value: syn::parse_str(value)?, real: syn::parse_str(real)?, in_words })
    }
}

/// Spells a parameter's type as the exported function, and so the header, has it.
struct Respell<'a>(Option<&'a Precision>);

impl VisitMut for Respell<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let Type::Path(syn::TypePath { path, .. }) = ty else {
            return visit_mut::visit_type_mut(self, ty);
        };
        let first = &mut path.segments[0];
        if first.ident == "Enum" {
            let arguments = &first.arguments;
            *ty = parse_quote!(::core::mem::MaybeUninit #arguments);
        } else if let (true, Some(precision)) = (first.ident == "T", self.0) {
            *ty = if path.segments.len() == 1 { &precision.value } else { &precision.real }.clone();
        }
    }
}

/// The `P` of `Filled<P>`.
fn inside_filled(ty: &Type) -> Option<&Type> {
    let Type::Path(syn::TypePath { path, .. }) = ty else { return None };
    let first = path.segments.first().filter(|first| first.ident == "Filled")?;
    let syn::PathArguments::AngleBracketed(list) = &first.arguments else { return None };
    let syn::GenericArgument::Type(inner) = list.args.first()? else { return None };
    Some(inner)
}

fn docs(function: &ItemFn) -> TokenStream {
    let docs = function.attrs.iter().filter(|attribute| attribute.path().is_ident("doc"));
    quote!(#(#docs)*)
}

fn parameters(function: &ItemFn) -> syn::Result<Vec<(&Ident, &Type)>> {
    let parameters = function.sig.inputs.iter().map(|parameter| match parameter {
        FnArg::Typed(typed) if let Pat::Ident(name) = &*typed.pat => Ok((&name.ident, &*typed.ty)),
        _ => Err(Error::new_spanned(parameter, "a parameter needs a plain name")),
    });
    parameters.collect()
}

fn body_of(function: &Ident) -> Ident {
    format_ident!("{function}_body")
}

/// The function as Rust calls it, with an `Arg` for each parameter.
fn body(function: &ItemFn) -> TokenStream {
    let (mut body, signature) = (function.clone(), alias::leave_signature(function));
    body.attrs.retain(|attribute| !attribute.path().is_ident("doc"));
    body.sig.ident = body_of(&function.sig.ident);
    for parameter in &mut body.sig.inputs {
        if let FnArg::Typed(syn::PatType { ty, .. }) = parameter {
            *ty = parse_quote!(::abi::Arg<#ty>);
        }
    }
    quote! {
        #[allow(non_snake_case, clippy::too_many_arguments)]
        #body
        #signature
    }
}

fn exports(letters: Options, function: &ItemFn) -> syn::Result<TokenStream> {
    let name = &function.sig.ident;
    let name_for =
        |it: &Precision| format_ident!("{}", name.to_string().replacen('X', &it.letter, 1));
    let precisions = letters.iter().map(Precision::of).collect::<syn::Result<Vec<_>>>()?;
    let [first, others @ ..] = &precisions[..] else {
        return export(function, name, None, docs(function));
    };
    let mut exports = export(function, &name_for(first), Some(first), docs(function))?;
    for other in others {
        let reference = format!(" As `{}`, in {}.", name_for(first), other.in_words);
        exports.extend(export(
            function,
            &name_for(other),
            Some(other),
            quote!(#[doc = #reference]),
        ));
    }
    Ok(exports)
}

fn export(
    function: &ItemFn,
    name: &Ident,
    precision: Option<&Precision>,
    docs: TokenStream,
) -> syn::Result<TokenStream> {
    let (mut names, mut types, mut filled) = (Vec::new(), Vec::new(), Vec::new());
    for (name, ty) in parameters(function)? {
        let inner = inside_filled(ty);
        filled.push(inner.is_some());
        let mut ty = inner.unwrap_or(ty).clone();
        Respell(precision).visit_type_mut(&mut ty);
        // A leading underscore tells Rust that the body ignores it, and is no part of its C name.
        names.push(format_ident!("{}", name.to_string().trim_start_matches('_')));
        types.push(ty);
    }

    let traced = names.iter().map(|name| match name.to_string().as_str() {
        "alpha" | "beta" if precision.is_some() => quote!(::abi::TracedScalar(handle, #name)),
        _ => quote!(#name),
    });
    let stem = function.sig.ident.to_string().replacen('X', "", 1);
    let letter =
        precision.map_or(quote!(None), |Precision { letter, .. }| quote!(Some((#letter, #stem))));
    let description = quote! {
        ::abi::Call { function: stringify!(#name), precision: #letter, arguments: &[#(&#traced),*] }
    };
    let generic = precision.map(|Precision { value, .. }| quote!(::<#value>));
    let body = body_of(&function.sig.ident);
    let mut call = quote!(#body #generic(#(#names),*));
    if let Some((place, ty)) = names.last().zip(types.last())
        && quote!(#ty).to_string() == "* mut rocsparse_error"
    {
        call = quote!(reporting(stringify!(#name), #place, &|| #call));
    }
    let (output, call) = match &function.sig.output {
        ReturnType::Type(_, ty) if quote!(#ty).to_string() == "Result" => {
            (quote!(-> Status), quote!(boundary(&#description, &|| #call)))
        }
        output => (quote!(#output), call),
    };
    Ok(quote! {
        #docs
        #[unsafe(no_mangle)]
        #[allow(non_snake_case, clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks)]
        pub unsafe extern "C" fn #name(#(#names: #types),*) #output {
            let loans = ::abi::Loans::default();
            // The C caller promises that its arguments are what the header asks for.
            #(let #names = unsafe { ::abi::Arg::new(stringify!(#names), #names, #filled, &loans) };)*
            #call
        }
    })
}
