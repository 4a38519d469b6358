//! Fits the declarations that both releases of rocSPARSE share to one of them.
//!
//! A line of a doc comment that starts with `(5.7)` or `(6.4)` is for that release alone. If it is
//! the comment's first line, so is the type or the enum member that the comment describes.

use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, ExprLit, File, Ident, Item, ItemEnum, Lit, Meta, parse_quote};

pub fn five(file: &mut File) {
    Marks { own: " (5.7)", other: " (6.4)" }.visit_file_mut(file);
    Writable.visit_file_mut(file);
}

pub fn six(file: &mut File) {
    Marks { own: " (6.4)", other: " (5.7)" }.visit_file_mut(file);
    for item in &mut file.items {
        // Two members with one value, which a Rust enum cannot have.
        if let Item::Enum(algorithms) = item
            && algorithms.ident == "rocsparse_spmm_alg_"
        {
            let alias = parse_quote!(rocsparse_spmm_alg_csr_nnz_split = 5);
            algorithms.variants.push(alias);
        }
    }
}

struct Marks {
    own: &'static str,
    other: &'static str,
}

impl Marks {
    fn is_foreign(&self, attribute: &Attribute) -> bool {
        doc_line(attribute).is_some_and(|line| line.starts_with(self.other))
    }

    fn keeps(&self, attributes: &[Attribute]) -> bool {
        !attributes.first().is_some_and(|first| self.is_foreign(first))
    }
}

impl VisitMut for Marks {
    fn visit_file_mut(&mut self, file: &mut File) {
        file.items.retain(|item| !matches!(item, Item::Type(ty) if !self.keeps(&ty.attrs)));
        visit_mut::visit_file_mut(self, file);
    }

    fn visit_item_enum_mut(&mut self, item: &mut ItemEnum) {
        let members = std::mem::take(&mut item.variants).into_iter();
        item.variants = members.filter(|member| self.keeps(&member.attrs)).collect();
        visit_mut::visit_item_enum_mut(self, item);
    }

    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        attributes.retain(|attribute| !self.is_foreign(attribute));
        for attribute in attributes {
            if let Some(rest) = doc_line(attribute).as_ref().and_then(|l| l.strip_prefix(self.own))
            {
                *attribute = parse_quote!(#[doc = #rest]);
            }
        }
    }
}

fn doc_line(attribute: &Attribute) -> Option<String> {
    match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value()),
            _ => None,
        },
        _ => None,
    }
}

/// Release 5 has no read-only descriptors.
struct Writable;

impl VisitMut for Writable {
    fn visit_ident_mut(&mut self, name: &mut Ident) {
        if let Some(rest) = name.to_string().strip_prefix("rocsparse_const_") {
            *name = Ident::new(&format!("rocsparse_{rest}"), name.span());
        }
    }
}
