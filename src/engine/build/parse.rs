//! Reads the declarations at the top level of a kernel file. It knows only as much C++ as they use.

type Tokens<'a, 'b> = &'b [&'a str];

/// A parameter, or a member of a struct.
pub struct Field<'a> {
    pub name: &'a str,
    /// Without its template arguments, and `*` for any pointer.
    pub ty: &'a str,
    /// The length of an array.
    pub len: Option<&'a str>,
}

pub enum Item<'a> {
    Kernel { template: Vec<Field<'a>>, parameters: Vec<Field<'a>> },
    Struct(Vec<Field<'a>>),
    Enum(Vec<&'a str>),
    Constant(Vec<&'a str>),
}

pub struct File<'a> {
    pub path: &'a str,
    pub includes: Vec<&'a str>,
    pub items: Vec<(&'a str, Item<'a>)>,
}

pub fn file<'a>(path: &'a str, text: &'a str) -> File<'a> {
    let includes =
        text.lines().filter_map(|line| line.strip_prefix("#include \"")?.split('"').next());
    let items = statements(&tokens(text)).flat_map(items).collect();
    File { path, includes: includes.collect(), items }
}

/// Words and single signs, without comments and directives.
fn tokens(text: &str) -> Vec<&str> {
    let (mut tokens, mut in_directive) = (Vec::new(), false);
    for line in text.lines() {
        let is_code = !in_directive && !line.trim_start().starts_with('#');
        in_directive = !is_code && line.ends_with('\\');
        let mut rest = line.split("//").next().filter(|_| is_code).unwrap_or_default().trim();
        while let Some(first) = rest.chars().next() {
            let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
            let (token, after) = rest.split_at(word.max(first.len_utf8()));
            tokens.push(token);
            rest = after.trim_start();
        }
    }
    tokens
}

/// Cuts after each of `ends` that lies outside all of `brackets`, which come in pairs.
fn cut<'a, 'b>(
    tokens: Tokens<'a, 'b>,
    brackets: &'static str,
    ends: &'static str,
) -> impl Iterator<Item = Tokens<'a, 'b>> {
    let mut depth = 0;
    tokens.split_inclusive(move |token| {
        depth += brackets.find(token).map_or(0, |k| if k % 2 == 0 { 1 } else { -1 });
        depth == 0 && ends.contains(token)
    })
}

fn statements<'a, 'b>(tokens: Tokens<'a, 'b>) -> impl Iterator<Item = Tokens<'a, 'b>> {
    cut(tokens, "(){}", ";}")
}

/// What is inside the first pair of these brackets, and what follows it.
fn group<'a, 'b>(tokens: Tokens<'a, 'b>, pair: &'static str) -> (Tokens<'a, 'b>, Tokens<'a, 'b>) {
    let (open, close) = pair.split_at(1);
    let Some(start) = tokens.iter().position(|token| *token == open) else { return (&[], &[]) };
    let len = cut(&tokens[start..], pair, close).next().map_or(0, <[_]>::len);
    (&tokens[start + 1..start + len - 1], &tokens[start + len..])
}

fn list<'a, 'b>(tokens: Tokens<'a, 'b>, brackets: &'static str) -> Vec<Tokens<'a, 'b>> {
    cut(tokens, brackets, ",").map(|part| part.strip_suffix(&[","]).unwrap_or(part)).collect()
}

fn items<'a>(statement: Tokens<'a, '_>) -> Vec<(&'a str, Item<'a>)> {
    let (template, rest) = match statement {
        ["template", ..] => group(statement, "<>"),
        _ => (&[][..], statement),
    };
    match rest {
        ["KERNEL" | "RESIDENT_KERNEL", ..] => {
            let rest = group(rest, "()").1;
            let (template, parameters) = (fields(template), fields(group(rest, "()").0));
            vec![(rest[0], Item::Kernel { template, parameters })]
        }
        ["struct", name, "{", ..] => vec![(name, Item::Struct(members(rest)))],
        ["enum", "class", name, ..] | ["enum", name, ..] if !rest.contains(&"=") => {
            vec![(name, Item::Enum(list(group(rest, "{}").0, "").iter().map(|v| v[0]).collect()))]
        }
        ["constexpr", "int" | "i64", constants @ .., ";"] if template.is_empty() => {
            let constant = |tokens: Tokens<'a, '_>| (tokens[0], Item::Constant(tokens[2..].into()));
            list(constants, "()").into_iter().map(constant).collect()
        }
        _ => Vec::new(),
    }
}

fn members<'a>(definition: Tokens<'a, '_>) -> Vec<Field<'a>> {
    let mut all = Vec::new();
    for statement in statements(group(definition, "{}").0) {
        match statement {
            // Its last member must be its largest.
            ["union", ..] => all.extend(members(statement).pop()),
            ["static" | "using" | "template", ..] => {}
            [data @ .., ";"] if !data.contains(&"(") => all.extend(fields(data)),
            _ => {}
        }
    }
    all
}

/// `i64 m, n`, or `i64 m, const T* x`.
fn fields<'a>(tokens: Tokens<'a, '_>) -> Vec<Field<'a>> {
    let mut ty = "";
    let field = |part: Tokens<'a, '_>| {
        let head = part.split(|token| ["=", "["].contains(token)).next()?;
        let (name, specifiers) = head.split_last()?;
        ty = specifiers.iter().find(|word| !["const", "*"].contains(word)).map_or(ty, |word| word);
        let len = group(part, "[]").0.first().copied();
        Some(Field { name, ty: if specifiers.contains(&"*") { "*" } else { ty }, len })
    };
    list(tokens, "<>").into_iter().filter_map(field).collect()
}
