#include "apps/common/checks.hpp"
#include "apps/common/mutation.hpp"
#include "input/csv_reader.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace fit_csv {
namespace {

using namespace app_checks;
using namespace std::string_literals;
using fit::decimal_mark;
using numbers = std::vector<double>;

const fit::csv_request masses{"M", {}, {}};

numbers values_in(const std::string& path, const fit::csv_request& request = masses) {
  numbers values;
  for (fit::csv_reader file{path, request}; file.next();)
    values.push_back(file.value() * file.weight());
  return values;
}

numbers values_of(const std::string& text, const fit::csv_request& request = masses) {
  support::scratch_folder folder;
  return values_in(folder.write("e.csv", text), request);
}

void check_refused(const std::string& text, const std::string& message,
                   const fit::csv_request& request = masses) {
  std::string found = refusal([&] { values_of(text, request); });
  CHECK_MESSAGE(has(found, "/e.csv:" + message), found);
}

TEST_CASE("CSV as people save it gives the same values") {
  for (const char* text : {
           "id,M\n1,91.188\n2,1089.5\n",
           "\xef\xbb\xbfM,id\r\n91.188,1\r\n1089.5,2",
           "id,M\r1,91.188\r2,1089.5\r",
           "id;M\n1;91,188\n2;1.089,5\n",
           "id;M\n1;91.188\n2;1'089.5\n",
           "id\tm\n1\t91,188\n2\t1\u00a0089,5\n",
           "id|M\n1|+91.188\n2|1.0895E+03\n",
           "M\n91,188\n1089,5\n",
           "\"id\", \"M\"\n\"a \"\"b\"\",\nc\",\"91.188\"\n5\" nail,\"1,089.5\"\n",
           "id,M\n1,\"91,188\"\n2,\"1089,5\"\n",
           "sep=;\nThe \"mass M, in GeV\n;;\n\n id ; M ;\n\n1; 91,188 ;\n;;\n2;1089,5\n\n",
           "\"event\nnumber\",M\n1,91.188\n\xef\xbb\xbf\"event\nnumber\",M\n2,1089.5\n",
           "# id M\n1   91.188\n  2 1089.5 \n",
           "m,M\n0,91.188\n0,1089.5\n",
       }) {
    INFO(std::string{text});
    CHECK(values_of(text) == numbers{91.188, 1089.5});
  }
  CHECK(values_of("\xff\xfeM\0\r\0\n\0\x12\x22"s + "7\0"s) == numbers{-7});
  CHECK(values_of("W;M\n0,5;8\n-1;3\n", {"M", "w", {}}) == numbers{4, -3});
}

TEST_CASE("a mark that could set off thousands is settled by the file, or by an option") {
  CHECK(values_of("M\n1.234\n") == numbers{1.234});
  CHECK(values_of("id;M\n1;1,234\n") == numbers{1.234});
  CHECK(values_of("x;M\n0.5;1.234\n") == numbers{1.234});
  check_refused("id;M\n1;1.234\n", "2: the point of '1.234' in the column 'M' could mark");
  check_refused("M\n0.5\n1,234\n", "3: the comma of '1,234' in the column 'M' could mark");
  check_refused("M\n0.5\n1,5\n", "3: '1,5' in the column 'M' has a decimal comma");
  CHECK(values_of("id;M\n1;1.234\n", {"M", {}, decimal_mark::comma}) == numbers{1234});
  CHECK(values_of("id;M\n1;1.234\n", {"M", {}, decimal_mark::point}) == numbers{1.234});
}

TEST_CASE("a row that cannot be read is refused with its line and cause") {
  check_refused("id,M\n\"a\nb\",1\n\n2,\n", "5: the column 'M' is empty");
  for (const char* bad : {"NaN", "inf", "1e999", "90 GeV", "9 0", "+-1", "1.2.3", "0x10", "12%"})
    check_refused("M\n"s + bad, "2: '"s + bad + "' in the column 'M' is not a finite number");
  check_refused("id,M\n1,91,5\n", "2: the row has 3 fields, and the header has 2");
  check_refused("M,id\n91,1\n9", "3: the row has 1 field, and the header has 2");
  check_refused("M,id\n91,\"a\n92,b\n", "2: a quote is opened and not closed");
  check_refused("M,id\n\"9\"1,a\n", "2: text follows a closing quote");
  check_refused("M,id\n91,\"\n92,\"\n", "2: quotes join this line to later ones");
  check_refused("M,id\n91,\"a\n92,b\nc\"\n", "2: quotes join this line to later ones");
  check_refused("M,\"id\n92,b\nc\"\n", "1: quotes join this line to later ones");
  check_refused("id,M\n1,91\nMean:,91\n", "3: a row that starts with 'Mean:' looks like a summary");
  check_refused("1,91\nid,M\n2,92\n", "1: this looks like a row, but is above the header");
  check_refused("M,w\n1,1e31\n", "2: the weight 1e+31 is over the limit", {"M", "w", {}});
}

TEST_CASE("a file without the column is refused with the columns that it has") {
  check_refused("Title\nid;mass\n1;2\n",
                "2: no header names a column 'M'; this line has 'id', 'mass'");
  check_refused("id,M\n", "1: no header names a column 'w'", {"M", "w", {}});
  check_refused("M,id,M\n", "1: columns 1 and 3 are both named 'M'");
  check_refused("\n\n", " it has no header");
  CHECK(refusal([] { values_in("/dev/zero"); }).starts_with("/dev/zero: it is not text"));
}

TEST_CASE("a file of any length is read, but not a row or a title beyond its limit") {
  std::string text = "id,M\r\n";
  numbers expected;
  for (int row = 0; row < 40'000; ++row) {
    text += fmt::format("\"a, b\",{}.25\r\n", row);
    expected.push_back(row + 0.25);
  }
  CHECK(values_of(text) == expected);
  std::string endless(300'000, 'x');
  check_refused(text + endless + ",1\n", "40002: the row is over the limit of 256.0 KiB");
  check_refused(endless, "1: no header ends within 256.0 KiB");
  std::string title;
  for (int line = 0; line < 100; ++line)
    title += "title\n";
  CHECK(values_of(title + "M\n1\n") == numbers{1});
  check_refused(title + "title\nM\n1\n", "1: no header names a column 'M'");
}

TEST_CASE("a damaged file is either refused by name or loses none of its undamaged rows") {
  words samples{"Title\nid,M,note\n1,70.25,a\n2,80.25,\"b, c\"\n\n3,90.25,d\n4,100.25,e\n",
                "id;M;note\r\n1;70,25;a\r\n2;80,25;\"b\nc\"\r\n3;90,25;d\r\n4;100,25;e\r\n"};
  words tokens{
      ",", ";", "\t", "\"", "\"",   "\"\"",     "\n",           "\r",           " ",       ".", "-",
      "e", "0", "M",  "#",  ".000", "\xc2\xa0", "\xef\xbb\xbf", "\xe2\x88\x92", "\xff\xfe"};
  support::scratch_folder folder;
  fuzz(samples, tokens, folder.path("e.csv"), [&](const std::string& text) {
    numbers values = values_in(folder.write("e.csv", text));
    REQUIRE(std::ranges::all_of(values, [](double x) { return std::isfinite(x); }));
    if ((text.starts_with("Title\nid,M,note\n") && has(text, "\n3,90.25,d\n")) ||
        (text.starts_with("id;M;note\r\n") && has(text, "\n3;90,25;d\r\n")))
      REQUIRE(std::ranges::count(values, 90.25) > 0);
  });
}

} // namespace
} // namespace fit_csv
