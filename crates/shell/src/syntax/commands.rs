//! Lists, pipelines and commands.

use std::cell::OnceCell;
use std::rc::Rc;

use super::scanner::{Document, Parsed, Parser, SyntaxError, ends_word};
use super::words::Within;
use super::{Command, List, Part, Redirect, Stage, Step, Word, assigned_name};

const CLOSING_KEYWORDS: [&str; 8] = ["then", "else", "elif", "fi", "do", "done", "esac", "}"];
const REDIRECTS: [&str; 12] = ["<<<", "<<-", "<<", "<>", "<&", "<", "&>>", "&>", ">>", ">|", ">&", ">"];

impl Parser<'_> {
    pub(super) fn list(&mut self) -> Parsed<List> {
        let mut list = List::new();
        self.list_into(&mut list).map(|()| list)
    }

    pub(super) fn list_into(&mut self, list: &mut List) -> Parsed<()> {
        loop {
            self.note_end_of_line(list);
            self.skip_lines()?;
            let is_closed = [")", ";;", ";&"].iter().any(|closer| self.rest.starts_with(closer));
            if self.rest.is_empty() || is_closed || CLOSING_KEYWORDS.iter().any(|keyword| self.is_at(keyword)) {
                return Ok(());
            }
            let mut steps = vec![self.pipeline(None)?];
            while let Some(joint) = self.eat_any(&["&&", "||"]) {
                self.skip_lines()?;
                steps.push(self.pipeline(Some(joint == "&&"))?);
            }
            if self.eat("&") {
                list.push(Step { is_background: true, ..Command::Subshell(steps).into() });
                continue;
            }
            list.extend(steps);
            let ends_arm = self.rest.starts_with(";;") || self.rest.starts_with(";&");
            if ends_arm || !(self.eat(";") || self.rest.starts_with('\n')) {
                return Ok(());
            }
        }
    }

    fn pipeline(&mut self, needs: Option<bool>) -> Parsed<Step> {
        let mut step = Step { needs, is_negated: false, is_background: false, stages: Vec::new() };
        loop {
            if self.eat_keyword("!") {
                step.is_negated ^= true;
            } else if self.eat_keyword("time") {
                self.eat_keyword("-p");
            } else {
                break;
            }
        }
        loop {
            step.stages.push(self.nested(Self::stage)?);
            if self.rest.starts_with("||") || self.eat_any(&["|&", "|"]).is_none() {
                return Ok(step);
            }
            self.skip_lines()?;
        }
    }

    fn stage(&mut self) -> Parsed<Stage> {
        let mut redirects = Vec::new();
        let command = self.compound()?.map_or_else(|| self.simple(&mut redirects), Ok)?;
        while let Some(redirect) = self.redirect()? {
            redirects.push(redirect);
        }
        Ok(Stage { command, redirects })
    }

    fn compound(&mut self) -> Parsed<Option<Command>> {
        self.skip_blanks();
        Ok(Some(if let Some(expression) = self.double_brackets() {
            Command::Arithmetic(self.expression(expression)?)
        } else if self.eat("(") {
            let list = self.list()?;
            self.expect(")").map(|()| Command::Subshell(list))?
        } else if self.eat_keyword("{") {
            Command::Group(self.list_until("}")?)
        } else if self.eat_keyword("if") {
            self.conditional()?
        } else if let Some(keyword) = ["while", "until"].into_iter().find(|keyword| self.eat_keyword(keyword)) {
            Command::Loop {
                condition: self.list()?,
                continues_on: keyword == "while",
                body: self.body()?,
                step: List::new(),
            }
        } else if self.eat_keyword("for") || self.eat_keyword("select") {
            self.for_loop()?
        } else if self.eat_keyword("case") {
            self.case()?
        } else if self.eat_keyword("[[") {
            self.test()?
        } else if self.eat_keyword("function") {
            let name = self.name();
            self.function(name)?
        } else {
            return Ok(None);
        }))
    }

    fn name(&mut self) -> String {
        self.skip_blanks();
        self.take_while(|character| !ends_word(character)).to_owned()
    }

    fn list_until(&mut self, keyword: &str) -> Parsed<List> {
        let list = self.list()?;
        self.expect_keyword(keyword).map(|()| list)
    }

    fn body(&mut self) -> Parsed<List> {
        self.skip_blanks();
        self.eat(";");
        self.skip_lines()?;
        if self.eat_keyword("{") {
            return self.list_until("}");
        }
        self.expect_keyword("do")?;
        self.list_until("done")
    }

    fn conditional(&mut self) -> Parsed<Command> {
        let (condition, then) = (self.list_until("then")?, self.list()?);
        let otherwise = if self.eat_keyword("elif") {
            vec![self.nested(Self::conditional)?.into()]
        } else {
            self.eat_keyword("else");
            self.list_until("fi")?
        };
        Ok(Command::If { condition, then, otherwise })
    }

    fn for_loop(&mut self) -> Parsed<Command> {
        self.skip_blanks();
        if let Some(header) = self.double_brackets() {
            let clause = |text: &str| {
                let text = if text.trim().is_empty() { "1" } else { text };
                Ok(vec![Step::from(Command::Arithmetic(self.expression(text)?))])
            };
            let clauses = header.split(';').map(clause).collect::<Parsed<Vec<_>>>()?;
            let [mut start, condition, step] = clauses.try_into().map_err(|_| SyntaxError::Malformed)?;
            start.push(Command::Loop { condition, continues_on: true, body: self.body()?, step }.into());
            return Ok(Command::Group(start));
        }
        let name = self.name();
        self.skip_lines()?;
        let words =
            self.eat_keyword("in").then(|| std::iter::from_fn(|| self.word().transpose()).collect()).transpose()?;
        Ok(Command::For { name, words, body: self.body()? })
    }

    fn case(&mut self) -> Parsed<Command> {
        let (word, mut arms) = (self.needed_word()?, Vec::new());
        self.skip_lines()?;
        self.expect_keyword("in")?;
        loop {
            self.skip_lines()?;
            if self.eat_keyword("esac") {
                return Ok(Command::Case { word, arms });
            }
            self.eat("(");
            let mut patterns = Vec::new();
            while patterns.is_empty() || self.eat("|") {
                patterns.push(self.needed_word()?);
                self.skip_blanks();
            }
            self.expect(")")?;
            arms.push((patterns, self.list()?));
            self.eat_any(&[";;&", ";;", ";&"]);
        }
    }

    fn test(&mut self) -> Parsed<Command> {
        let mut words = Vec::new();
        loop {
            self.skip_lines()?;
            if self.eat_keyword("]]") {
                return Ok(Command::Test(words));
            }
            words.push(match self.eat_any(&["&&", "||", "(", ")", "|", "<", ">"]) {
                Some(operator) => vec![Part::Bare(operator.to_owned())],
                None => self.needed_word()?,
            });
        }
    }

    fn function(&mut self, name: String) -> Parsed<Command> {
        self.skip_blanks();
        if self.eat("(") {
            self.skip_blanks();
            self.expect(")")?;
        }
        self.skip_lines()?;
        Ok(Command::Function { name, body: Rc::new(self.nested(Self::stage)?) })
    }

    fn simple(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<Command> {
        let mut words = Vec::<Word>::new();
        loop {
            if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
                continue;
            }
            let Some(mut word) = self.word()? else { break };
            if matches!(&word[..], [Part::Bare(text)] if text.ends_with('=') && assigned_name(text).is_some())
                && self.eat("(")
            {
                word.push(Part::Array(self.array()?));
            }
            words.push(word);
        }
        match &words[..] {
            [] if redirects.is_empty() => Err(SyntaxError::Malformed),
            [word] if self.rest.starts_with('(') => match &word[..] {
                [Part::Bare(name)] => self.function(name.clone()),
                _ => Err(SyntaxError::Malformed),
            },
            _ => Ok(Command::Simple(words)),
        }
    }

    fn array(&mut self) -> Parsed<Vec<Word>> {
        let mut elements = Vec::new();
        loop {
            self.skip_lines()?;
            if self.eat(")") {
                return Ok(elements);
            }
            elements.push(self.needed_word()?);
        }
    }

    fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        self.skip_blanks();
        let start = self.rest;
        let number = self.take_while(|character| character.is_ascii_digit()).parse().ok();
        let is_process = self.rest.starts_with("<(") || self.rest.starts_with(">(");
        let is_both = number.is_some() && self.rest.starts_with('&');
        let Some(operator) = self.eat_any(&REDIRECTS).filter(|_| !is_process && !is_both) else {
            self.rest = start;
            return Ok(None);
        };
        let before = self.rest;
        let word = self.needed_word()?;
        let target = Rc::new(OnceCell::new());
        if let "<<" | "<<-" = operator {
            let spelled = before[..before.len() - self.rest.len()].trim_start();
            let delimiter = spelled.replace(['\'', '"', '\\'], "");
            let (is_quoted, strips_tabs) = (delimiter != spelled, operator == "<<-");
            self.documents.push(Document { delimiter, is_quoted, strips_tabs, body: Rc::clone(&target) });
        } else {
            target.get_or_init(|| word);
        }
        Ok(Some(Redirect { number, operator, target }))
    }

    fn word(&mut self) -> Parsed<Option<Word>> {
        self.skip_blanks();
        self.parts(Within::Command).map(|word| (!word.is_empty()).then_some(word))
    }

    fn needed_word(&mut self) -> Parsed<Word> {
        self.word()?.ok_or(SyntaxError::Malformed)
    }
}
