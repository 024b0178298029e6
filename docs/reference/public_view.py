"""public_view.py HEADERS OUTPUT: copies the headers as a user should see them, for Doxygen.

Several public classes inherit their calls from templates in `detail`, which Doxygen would either
list or lose. The copies have those calls in the public class, with their real return types, and
nothing else of `detail`. This relies on the layout that clang-format gives the headers.
"""

import re
import sys
from pathlib import Path

CALL_CLASSES = ["caller", "collective_calls", "value_calls", "peer_calls"]
COMMENT = r"(?:^ *///.*\n)*"
# From a member's first line to its semicolon, or to the brace that ends its body.
MEMBER = r"(?:^  [^/\n].*(?<![;{}])\n)*^  .*(?:[;}]\n|\{\n(?:(?:   .*)?\n)*?  \}\n)"
DETAIL_NAMESPACE = r"^namespace ((?:actors::)?detail\S*) \{\n(?:.*\n)*?\} // namespace \1\n"
DEDUCTION_GUIDE = r"\w+\(.*\) -> .*;"
MEMBER_OUT_OF_CLASS = r"\S.* \w+::[\w<>:]+\(.*\{\n(?: .*\n)*\}"


def replace(pattern: str, replacement: str, text: str) -> str:
    return re.sub(pattern, replacement, text, flags=re.MULTILINE)


def find_class(name: str, text: str) -> tuple[str, str]:
    """The comment and the public members of the class template `name`."""
    found = re.search(
        rf"({COMMENT})^template .*\n(class|struct) {name}\b.*\{{\n((?:.*\n)*?)\}};",
        text,
        re.MULTILINE,
    )
    if not found:
        sys.exit(f"no header defines the class template {name}")
    comment, keyword, body = found.groups()
    if keyword == "class":
        body = body.partition("public:\n")[2]
    return comment, re.split(r"^(?:private|protected):", body, flags=re.MULTILINE)[0]


def calls_of(style: str, headers: str) -> str:
    """The members that a blocking or an async communicator inherits, under their headings."""
    members = find_class(CALL_CLASSES[0], headers)[1]
    for name in CALL_CLASSES[1:]:
        comment, body = find_class(name, headers)
        heading = replace(r"\A/// (.*)\.$", r"/// @name \1", comment)
        members += f"\n{heading}/// @{{\n\n{body}\n/// @}}\n"
    blocking = style == "blocking"
    members = replace(r"^  completion ", "  void " if blocking else "  request ", members)
    value = r"  \1 " if blocking else r"  result<\1> "
    members = replace(r"^  yield<(.*?)> (?=\w+\()", value, members)
    return replace(r"\b(source|target|target_for)<(In, )?Style>", "class", members)


def with_inherited_members(text: str, headers: str) -> str:
    def communicator(found: re.Match[str]) -> str:
        return f"{found[1]} {{\n{found[3]}public:\n{calls_of(found[2], headers)}}};"

    def small_float(found: re.Match[str]) -> str:
        members = find_class("small_float", headers)[1].replace("small_float", found[1])
        return f"struct {found[1]} {{\n{members}}};"

    text = re.sub(
        r"(class \w+) : public detail::peer_calls<detail::call_style::(\w+)> \{\n(.*?\n)\};",
        communicator,
        text,
        flags=re.DOTALL,
    )
    return re.sub(r"struct (\w+) : detail::small_float<.*\n.*\n\};", small_float, text)


def public_view(text: str, headers: str) -> str:
    text = replace(DETAIL_NAMESPACE, "", text)
    text = replace(r"(?<!#define )(ACTORS_EXPORT|\[\[nodiscard\]\]) ", "", text)
    text = with_inherited_members(text, headers)

    # What needs no entry: hidden and deleted members, the usual special ones, and declarations of
    # what is documented elsewhere.
    text = replace(rf"{COMMENT}^  /// @private\n{MEMBER}", "", text)
    text = replace(r"(?:^  [^/\n].*(?<![;{}])\n)*^  .* = delete;\n", "", text)
    text = replace(r"^protected:", "private:", text)
    text = replace(r"^  friend .*;\n", "", text)
    special = r"(?:~\w+\(\)|\w+(?:& operator=)?\(\w+&& other\))"
    text = replace(rf"^(?!  ///)(.*\n)(?:(?=  {special}){MEMBER}\n?)+", r"\1", text)
    text = replace(r"^(template .*\n)?(class|struct) \w+;.*\n", "", text)
    text = replace(rf"^(template .*\n)?({DEDUCTION_GUIDE}|{MEMBER_OUT_OF_CLASS})\n", "", text)

    text = replace(r" : detail::\w+ \{", " {", text)
    text = replace(r"(?<=template <)detail::\w+(<[\w:]+>)?", "class", text)
    text = replace(r"(using \w+ =)[^;]*detail::[^;]*;", r"\1 unspecified;", text)
    return replace(r"detail::\w+", "unspecified", text)


def main(source: Path, output: Path) -> None:
    texts = {path: path.read_text() for path in sorted(source.rglob("*.h*"))}
    headers = "".join(texts.values())
    for path, text in texts.items():
        view = public_view(text, headers)
        if "namespace actors" in view or path.suffix == ".h":
            # A public type that a header of `detail` defines comes with the CAF header.
            name = path.relative_to(source)
            is_hidden = "detail" in name.parts
            copy = output / ("actors/caf.hpp" if is_hidden else name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            with copy.open("a") as file:
                file.write(view)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
