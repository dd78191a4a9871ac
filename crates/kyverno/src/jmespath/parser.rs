//! Builds the tree of an expression, by the precedence of its operators.

use std::iter::Peekable;

use porteiro_core::syntax::text::suggest;

use super::lexer::Token;
use super::{KeyFunction, Node, Projection, functions};

const MAX_DEPTH: usize = 100;

/// Below this precedence, an operator ends a projection.
const PROJECTED: u8 = 10;

const KEY_FUNCTIONS: [(&str, KeyFunction); 4] = [
    ("map", KeyFunction::Map),
    ("sort_by", KeyFunction::SortBy),
    ("max_by", KeyFunction::MaxBy),
    ("min_by", KeyFunction::MinBy),
];

type Parsed<T = Node> = Result<T, String>;

pub fn parse(tokens: Vec<Token>) -> Parsed {
    let mut parser = Parser { tokens: tokens.into_iter().peekable(), depth: 0 };
    let node = parser.expression(0)?;
    match parser.take() {
        Token::End => Ok(node),
        other => Err(unexpected(&other)),
    }
}

fn precedence(token: &Token) -> u8 {
    match token {
        Token::Sign("|") => 1,
        Token::Sign("||") => 2,
        Token::Sign("&&") => 3,
        Token::Comparator(_) => 5,
        Token::Sign("[]") => 9,
        Token::Sign("*") => 20,
        Token::Sign("[?") => 21,
        Token::Sign(".") => 40,
        Token::Sign("!") => 45,
        Token::Sign("[") => 55,
        _ => 0,
    }
}

fn unexpected(token: &Token) -> String {
    match token {
        Token::End => "it ends too soon".to_owned(),
        Token::Sign(sign) => format!("unexpected {sign}"),
        Token::Number(_) => {
            "unexpected number; put a number in backticks, and a name with a hyphen in double quotes".to_owned()
        }
        _ => "an operator is missing or out of place".to_owned(),
    }
}

fn pair(left: Node, right: Node) -> Box<[Node; 2]> {
    Box::new([left, right])
}

struct Parser {
    tokens: Peekable<std::vec::IntoIter<Token>>,
    depth: usize,
}

impl Parser {
    fn take(&mut self) -> Token {
        self.tokens.next().unwrap_or(Token::End)
    }

    fn peek(&mut self) -> &Token {
        self.tokens.peek().unwrap_or(&Token::End)
    }

    fn accept(&mut self, sign: &'static str) -> bool {
        self.tokens.next_if_eq(&Token::Sign(sign)).is_some()
    }

    fn expect(&mut self, sign: &'static str) -> Parsed<()> {
        if self.accept(sign) { Ok(()) } else { Err(format!("{sign} is missing")) }
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(format!("it is nested deeper than {MAX_DEPTH} levels")) } else { Ok(()) }
    }

    /// Takes the operators that bind tighter than `above`.
    fn expression(&mut self, above: u8) -> Parsed {
        let outer_depth = self.depth;
        self.deepen()?;
        let mut node = self.operand()?;
        while precedence(self.peek()) > above {
            self.deepen()?;
            node = self.operation(node)?;
        }
        self.depth = outer_depth;
        Ok(node)
    }

    fn operand(&mut self) -> Parsed {
        let token = self.take();
        let binding = precedence(&token);
        match token {
            Token::Name(name) if self.accept("(") => self.call(&name),
            Token::Name(name) | Token::QuotedName(name) => Ok(Node::Field(name)),
            Token::Template => Ok(Node::Template),
            Token::Literal(value) => Ok(Node::Literal(value)),
            Token::Sign("@") => Ok(Node::Current),
            Token::Sign("!") => Ok(Node::Not(self.expression(binding)?.into())),
            Token::Sign("(") => self.expression(0).and_then(|inside| self.expect(")").map(|()| inside)),
            Token::Sign("*") => self.project(Node::Current, Projection::Values, binding),
            Token::Sign("[]") => self.project(Node::Current, Projection::Flattened, binding),
            Token::Sign("[?") => self.filter(Node::Current, binding),
            Token::Sign("{") => self.hash(),
            Token::Sign("[") => {
                let mut ahead = self.tokens.clone();
                match (ahead.next(), ahead.next()) {
                    (Some(Token::Number(_) | Token::Sign(":")), _)
                    | (Some(Token::Sign("*")), Some(Token::Sign("]"))) => self.brackets(Node::Current),
                    _ => self.list(),
                }
            }
            other => Err(unexpected(&other)),
        }
    }

    fn operation(&mut self, left: Node) -> Parsed {
        let token = self.take();
        let binding = precedence(&token);
        match token {
            Token::Sign(".") if self.accept("*") => self.project(left, Projection::Values, binding),
            Token::Sign(".") => match (left, self.after_dot(binding)?) {
                (Node::Current, right) => Ok(right),
                (left, right) => Ok(Node::Child(pair(left, right))),
            },
            Token::Sign("|") => Ok(Node::Pipe(pair(left, self.expression(binding)?))),
            Token::Sign("||") => Ok(Node::Or(pair(left, self.expression(binding)?))),
            Token::Sign("&&") => Ok(Node::And(pair(left, self.expression(binding)?))),
            Token::Comparator(comparator) => Ok(Node::Compare(comparator, pair(left, self.expression(binding)?))),
            Token::Sign("[]") => self.project(left, Projection::Flattened, binding),
            Token::Sign("[?") => self.filter(left, binding),
            Token::Sign("[") => self.brackets(left),
            other => Err(unexpected(&other)),
        }
    }

    fn after_dot(&mut self, binding: u8) -> Parsed {
        match self.peek() {
            Token::Name(_) | Token::QuotedName(_) | Token::Template | Token::Sign("*") => self.expression(binding),
            _ => match self.take() {
                Token::Sign("[") => self.list(),
                Token::Sign("{") => self.hash(),
                other => Err(unexpected(&other)),
            },
        }
    }

    fn project(&mut self, source: Node, projection: Projection, binding: u8) -> Parsed {
        let each = match self.peek() {
            next if precedence(next) < PROJECTED => Node::Current,
            Token::Sign("[" | "[?") => self.expression(binding)?,
            _ => self.expect(".").and_then(|()| self.after_dot(binding))?,
        };
        Ok(Node::Project(projection.into(), pair(source, each)))
    }

    fn filter(&mut self, source: Node, binding: u8) -> Parsed {
        let condition = self.expression(0)?;
        self.expect("]")?;
        self.project(source, Projection::Filtered(condition), binding)
    }

    /// `[*]`, an index or a slice, after its opening bracket.
    fn brackets(&mut self, source: Node) -> Parsed {
        let binding = precedence(&Token::Sign("*"));
        if self.accept("*") {
            self.expect("]")?;
            return self.project(source, Projection::Items, binding);
        }
        let (mut numbers, mut colons) = ([None; 3], 0);
        loop {
            match self.take() {
                Token::Number(number) if numbers[colons].is_none() => numbers[colons] = Some(number),
                Token::Sign(":") if colons < 2 => colons += 1,
                Token::Sign("]") if colons > 0 => return self.project(source, Projection::Slice(numbers), binding),
                Token::Sign("]") if let Some(index) = numbers[0] => {
                    return Ok(Node::Child(pair(source, Node::Index(index))));
                }
                other => return Err(unexpected(&other)),
            }
        }
    }

    fn separated<T>(&mut self, end: &'static str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while !self.accept(end) {
            // Kyverno insists on commas only in a list.
            if !self.accept(",") && end == "]" {
                return Err(format!("{end} is missing"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn list(&mut self) -> Parsed {
        self.separated("]", |parser| parser.expression(0)).map(Node::List)
    }

    fn hash(&mut self) -> Parsed {
        let members = self.separated("}", |parser| match parser.take() {
            Token::Name(key) | Token::QuotedName(key) => {
                Ok((key, parser.expect(":").and_then(|()| parser.expression(0))?))
            }
            other => Err(unexpected(&other)),
        });
        members.map(Node::Hash)
    }

    fn call(&mut self, name: &str) -> Parsed {
        let argument = |parser: &mut Self| Ok((parser.accept("&"), parser.expression(0)?));
        let arguments = if self.accept(")") { Vec::new() } else { self.separated(")", argument)? };
        if let Some((name, function)) = KEY_FUNCTIONS.iter().find(|(known, _)| *known == name) {
            return match (function, <[_; 2]>::try_from(arguments)) {
                (KeyFunction::Map, Ok([(true, key), (false, list)]))
                | (KeyFunction::SortBy | KeyFunction::MaxBy | KeyFunction::MinBy, Ok([(false, list), (true, key)])) => {
                    Ok(Node::CallWithKey(*function, pair(list, key)))
                }
                _ => Err(format!("{name}() takes a list and an &expression")),
            };
        }
        let Some(function) = functions::all().find(|function| function.name == name) else {
            let advice = suggest(name, functions::all().map(|function| function.name), "see Kyverno's list");
            return Err(format!("a function is unknown; {advice}"));
        };
        Ok(Node::Call(function, arguments.into_iter().map(|(_, argument)| argument).collect()))
    }
}
