"""Reads PowerShell. It accepts any text: what it cannot place is stepped over."""

from __future__ import annotations

import re
import sys

from kernforge_guard.shell.readers.cmd import CmdReader
from kernforge_guard.shell.readers.scanner import Scanner
from kernforge_guard.shell.syntax import (
    Assignment,
    Block,
    Command,
    Expression,
    Function,
    Group,
    Items,
    Loop,
    Member,
    Output,
    Part,
    Redirect,
    Script,
    Statement,
    Text,
    Variable,
    Word,
    piped,
)

# PowerShell takes typographic quotes and dashes for the plain ones.
_PLAIN = str.maketrans(
    "\u2018\u2019\u201a\u201b\u201c\u201d\u201e\u2013\u2014\u2015\u00a0\r", "''''\"\"\"--- \n"
)
_VARIABLE = r"\$(?:\{((?:[^}`]|`.)*+)\}|((?:\w+:(?=\w))?\w+|[?$^]))"
_TYPE = r"\[([A-Za-z][\w.+]*)(?:\[[\w., ]*\])?\]"
_KEYWORD = (
    r"(?i)(?:if|elseif|else|while|do|until|for|try|catch|finally|trap|switch|begin|process|end"
    r"|param|return|throw|exit)(?![\w.\\-])|(?:class|enum|data)(?: [\w.,: ]*)?(?=\s*\{)"
)
# Not `e, which Windows PowerShell reads as the letter.
_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_HERE_STRING_END = '\n"@'


def normalised(text: str) -> str:
    """With plain quotes and dashes, and one kind of line end."""
    return text.replace("\r\n", "\n").translate(_PLAIN)


class PowerShellReader(Scanner):
    """Of text that is `normalised`."""

    def script(self, closer: str = "") -> Script:
        statements: Script = []
        with self:
            while self._space(lines=True) and not (closer and self.skip(closer)):
                start = self.at
                if not self.skip(";", "&&", "|", ")", "}", ",") and not self.take(_KEYWORD):
                    statements.append(self._statement())
                self.at = max(self.at, start + 1)
        return statements

    def _space(self, lines: bool = False) -> bool:
        """Step over blanks and comments, and say whether any text is left."""
        blank = r"\s+" if lines else r"[^\S\n]+"
        self.take(rf"(?:{blank}|`\n|<#(?s:.*?)(?:#>|\Z)|#.*)*")
        return bool(self.next)

    def _statement(self) -> Statement:
        if match := self.take(r"(?i)foreach\s*\(\s*\$(\w+)\s+in\b"):
            source = Group(self.script(")"))
            self.take(r"\s*\{")
            return Loop(match[1], source, self.script("}"))
        if match := self.take(r"(?i)(?:function|filter)\s+([\w:-]+)\s*(\([^{]{0,999})?\{"):
            names = parameter_names(match[2] or self.text[self.at : self.at + 999])
            return Function(match[1], names, self.script("}"))
        if match := self.take(rf"(?:\[[\w.\[\]]+\])?{_VARIABLE}[ \t]*(\+?)=\s*"):
            name = match[1] or match[2] or "_"
            with self:
                value = self._statement()
            return Assignment(
                name, Group([Expression([Variable(name)]), value]) if match[3] else value
            )
        stages = [self._stage()]
        while self._space() and self.take(r"\s*\|(?!\|)"):
            self._space(lines=True)
            stages.append(self._stage())
        return piped(stages)

    def _stage(self) -> Statement:
        if self.take(r"&[ \t]*|\.(?:[ \t]+|(?=[({$'\"]))"):
            return Group(self.script("}")) if self.skip("{") else self._command()
        if self.skip("{"):
            return Group(self.script("}"))
        if not self.sees(r"[$('\"\[@!+-]|\d+(?![\w])"):
            return self._command()
        expression = Expression(self._expression())
        redirects = []
        while self._space() and (redirect := self._redirect()):
            redirects.append(redirect)
        return Group([expression], redirects=redirects) if redirects else expression

    def _command(self) -> Command:
        command = Command()
        while self._space():
            if redirect := self._redirect():
                command.redirects.append(redirect)
            elif self.take(r"--%(?!\S)"):
                command.words += self._verbatim()
            elif word := self._arguments():
                command.words.append(word)
            else:
                break
        command.unchecked = self.next in (";", "\n")
        return command

    def _verbatim(self) -> list[Word]:
        """After `--%`, only cmd's `%NAME%` is expanded.

        Windows PowerShell hands `&&` to the program and later ones do not, so both are judged.
        """
        start = self.at
        self.take(r'(?:"[^"\n]*"?|[^\n|&"]|&(?!&))*+')
        rest = self.sees(r"[^\n|]*")
        words = CmdReader(self.text[start : rest.end() if rest else self.at]).words()
        return [
            [Variable(f"env:{part.name}") if isinstance(part, Variable) else part for part in word]
            for word in words
        ]

    def _redirect(self) -> Redirect | None:
        if self.take(r"[\d*]>&\d"):
            return Redirect(">", [Variable("null")], "2")
        match = self.take(r"([\d*]?)(>>?|<)[ \t]*")
        return Redirect(match[2], self._argument(), match[1]) if match else None

    def _arguments(self) -> Word:
        """One argument, or an array of them."""
        words = [self._argument()]
        while words[-1] and self.take(r"[ \t]*,") and self._space(lines=True):
            words.append(self._argument())
        return words[0] if len(words) == 1 else [Items(words)]

    def _argument(self) -> Word:
        if self.sees(r"[({]|@[({'\"\w]"):
            return self._operand()
        if self.next in ("'", '"'):  # A string that starts an argument is all of it.
            return self._operand(indexes=False)
        parts: Word = self._operand() if self.next == "$" else []
        if self.next == "#" and parts and isinstance(parts[0], Member | Output):
            return parts  # A comment, though after a bare variable it would be text.
        while self.next:
            if match := self.take(r"(?:@\{[^{}\s]*\}|[^\s;|&(){},'\"$`>])+"):
                parts.append(Text(match[0], quoted=False))
                if match[0][0] == "-" and match[0][-1] == ":" and self._space():
                    with self:
                        return parts + self._argument()
            elif self.take(r"`(?=.)"):
                parts.append(self._escaped())
            elif self.next in "$'\"":
                parts += self._primary()
            else:
                break
        return parts

    def _expression(self, commas: bool = True) -> Word:
        """Operators become method calls, so that one table evaluates both."""
        word = self._list(commas)
        while match := self.take(r"[ \t]*(-[A-Za-z]+|\.\.|[-+*/%=?:]+)\s*"):
            word = [Member(word, match[1].lower(), [self._list(commas)])]
        return word

    def _list(self, commas: bool) -> Word:
        words = [self._operand()]
        while commas and self.take(r"[ \t]*,") and self._space(lines=True):
            words.append(self._operand())
        return words[0] if len(words) == 1 else [Items(words)]

    def _operand(self, indexes: bool = True) -> Word:
        with self:
            self.take(r"(?i)(?:-not\b|!)\s*")
            if match := self.take(_TYPE + r"(?!::)[ \t]*"):
                return [Member(self._operand(), f"[{match[1].lower()}]", [])]
            if self.take(r"\[[\w.]+\("):  # an attribute
                arguments = self._enclosed(")")
                self.take(r"\s*\]")
                return [Items(arguments)]
            word = self._primary()
            while word:
                if self.take(r"(?:\.|::)(?=[\w($'\"])"):
                    word = [self._member(word)]
                elif indexes and self.skip("["):
                    word = [Member(word, "[]", self._enclosed("]"))]
                else:
                    break
            return word

    def _member(self, target: Word) -> Member:
        match = self.take(r"\w+")
        name: Word = [Text(match[0])] if match else self._primary()
        arguments = None
        if self.skip("("):
            arguments = self._enclosed(")")
        elif self.next == "{":
            arguments = [self._primary()]
        texts = [part.text for part in name if isinstance(part, Text)]
        if len(texts) < len(name) or not any(texts):
            return Member(target, "(computed)", [name, *(arguments or [])])
        return Member(target, "".join(texts).lower(), arguments)

    def _enclosed(self, closer: str) -> list[Word]:
        """A method's arguments, or an index."""
        arguments = []
        while self._space(lines=True) and not self.skip(closer):
            start = self.at
            if not self.skip(","):
                arguments.append(self._expression(commas=False))
            self.at = max(self.at, start + 1)
        return arguments

    def _primary(self) -> Word:
        start = self.at
        if self.skip("$(", "@(", "("):
            return [Output(self.script(")"))]
        if self.skip("@{"):
            return [self._table()]
        if self.skip("{"):
            return [Block(self.script("}"), self.text[start : self.at])]
        if self.take(r"@'[ \t]*(?=\n)"):
            return [Text(self.until("\n'@")[1:])]
        if self.take(r'@"[ \t]*\n'):
            return [Text("")] if self.skip('"@') else self._quoted(_HERE_STRING_END)
        if match := self.take(r"'((?:[^']|'')*+)'?"):
            return [Text(match[1].replace("''", "'"))]
        if self.skip('"'):
            return self._quoted('"')
        if match := self.take(_VARIABLE + r"|@(\w+)"):
            return [Variable(match[1] or match[2] or match[3] or "?")]
        if match := self.take(_TYPE + r"|\d+\w*|[$@]"):
            return [Text(match[0].lower())]
        return []

    def _table(self) -> Part:
        """A hash table reads as `-Key:value` arguments, which is what splatting makes of it."""
        words: list[Word] = []
        with self:
            while self._space(lines=True) and not self.skip("}"):
                match = self.take(r"[\w.-]+")
                key: Word = [Text(match[0])] if match else self._operand()
                if self.take(r"\s*=\s*"):
                    words.append([Text("-"), *key, Text(":"), Output([self._statement()])])
                elif not key:
                    self.pop()
        return Items(words)

    def _quoted(self, end: str) -> Word:
        parts: Word = [Text("")]
        plain = r'(?:[^`$\n]++|\n(?!"@))++' if end == _HERE_STRING_END else r'[^"`$]+'
        while self.next:
            if match := self.take(plain):
                parts.append(Text(match[0]))
            elif self.skip("`"):
                parts.append(self._escaped())
            elif self.next == "$":
                parts += self._primary()
            elif self.skip('""'):
                parts.append(Text('"'))
            else:
                self.skip(end)
                break
        return parts

    def _escaped(self) -> Text:
        """What follows a backtick."""
        if match := self.take(r"u\{([0-9a-fA-F]{1,6})\}"):
            return Text(chr(min(int(match[1], 16), sys.maxunicode)))
        character = self.pop()
        return Text(_ESCAPES.get(character, character))


def parameter_names(text: str) -> list[str]:
    """The names in a `($a, $b)` or `param($a, $b)` that `text` starts with."""
    match = re.match(r"(?i)\s*(?:param\s*)?\(((?:[^()]|\([^()]*\))*+)\)", text)
    return re.findall(r"(?<!=)(?<!= )\$(\w+)", match[1]) if match else []
