#include "fixtures.hpp"

#include "input/observable_reader.hpp"
#include "input/quantity.hpp"
#include "input/text_file.hpp"
#include "support/program.hpp"

#include <doctest/doctest.h>

using namespace pauli;
using namespace fixtures;
using namespace std::string_literals;

namespace {

void check_sum_refused(const char* text, const char* message) {
  std::string found = refusal([&] { read_observable(text, "o.txt", text_origin::file, 4); });
  INFO(found);
  CHECK(found.starts_with("o.txt:"s + message));
}

} // namespace

TEST_CASE("an observable is a sum of products with coefficients") {
  CHECK(sum("X13 Y9 Z8") == observable{{1, {{8, axis::z}, {9, axis::y}, {13, axis::x}}}});
  CHECK(sum("0.5 Z0 Z1 - 0.25 X2") ==
        observable{{0.5, {{0, axis::z}, {1, axis::z}}}, {-0.25, {{2, axis::x}}}});
  CHECK(sum("-2") == observable{{-2, {}}});
}

TEST_CASE("the usual spellings of an observable mean the same") {
  for (const char* text :
       {"-0.5*Z0*X1+I", "1 + -5e-1 x1 z0", "I3 - .5Z_0X_1", "1 I - 0.5 Z0 I2 X1",
        "\xef\xbb\xbf# H\r\n1 // one\r\n\xe2\x88\x92 0.5\xc2\xa0Z0 X1\r\n", "1 -\n0.5 Z0 *\n X1"})
    CHECK(sum(text) == observable{{1, {}}, {-0.5, {{0, axis::z}, {1, axis::x}}}});
}

TEST_CASE("equal products of an observable are added up") {
  CHECK(sum("Z0 X1 + Y2 + 2 X1 Z0 - Y2") == observable{{3, {{0, axis::z}, {1, axis::x}}}});
}

TEST_CASE("a malformed or ambiguous observable is refused with its line and cause") {
  check_sum_refused("", "1: expected a term such as 0.5 Z0 X1, found the end");
  check_sum_refused("Z0 +", "1: expected a term such as 0.5 Z0 X1 after '+'");
  check_sum_refused("Z0\n+ Z4", "2: Z4 is out of range: the circuit's qubits are 0 to 3");
  check_sum_refused("Z0 X0", "1: qubit 0 appears twice in one term");
  check_sum_refused("ZZII", "1: the order of the qubits in 'ZZII' is ambiguous");
  check_sum_refused("Q1", "1: 'Q1' is not a factor");
  check_sum_refused("1j Z0", "1: the coefficient (0+1j) has an imaginary part");
  check_sum_refused("0,5 Z0", "1: expected '+', '-' or a factor such as Z0 after '0', found ','");
  check_sum_refused("Z0\nZ1", "2: expected '+' or '-' between the terms on two lines");
  check_sum_refused("1e999 Z0", "1: the number '1e999' is out of range");
  check_sum_refused("1e200 Z0", "1: the coefficient is over 1e+100");
}

TEST_CASE("numbers in options may be expressions") {
  CHECK(read_real("2^-12", "--x") == 0x1p-12);
  CHECK(read_real("2**-12", "--x") == 0x1p-12);
  CHECK(read_count("1e6", "--x", 1, 1'000'000) == 1'000'000);
  CHECK(refusal([] { read_real("1/0", "--x"); }) == "--x: '1/0' is not a finite number");
  CHECK(refusal([] { read_real("0,1", "--x"); }).starts_with("--x: expected the end"));
  for (const char* text : {"0", "2.5", "10"})
    CHECK(refusal([&] { read_count(text, "--x", 1, 9); }).ends_with("whole number from 1 to 9"));
}

TEST_CASE("a UTF-16 file is read as its UTF-8 text") {
  support::scratch_folder folder;
  CHECK(sum(read_text_file(folder.write("le", "\xff\xfe\x12\x22Z\0"s + "1\0"s))) == sum("-Z1"));
  CHECK(sum(read_text_file(folder.write("be", "\xfe\xff\0\xa0\0Z\0"s + "1"))) == sum("Z1"));
}

TEST_CASE("a surrogate pair is one character, also where it spans two blocks of the file") {
  support::scratch_folder folder;
  for (std::size_t blanks : {0, 32'765, 32'766, 32'767}) {
    std::string bytes = "\xff\xfe";
    for (std::size_t count = 0; count < blanks; ++count)
      bytes += " \0"s;
    std::string text = read_text_file(folder.write("pair", bytes + "\x3d\xd8\x00\xdeZ\0"s));
    CHECK(text.size() == blanks + 5);
    CHECK(text.substr(blanks) == "\U0001F600Z");
  }
}

TEST_CASE("half a surrogate pair is replaced, and half a code unit is refused") {
  support::scratch_folder folder;
  auto decoded = [&](const std::string& bytes) {
    return read_text_file(folder.write("half", "\xfe\xff" + bytes));
  };
  CHECK(decoded("\0X\xd8\x3d\0Y"s) == "X\uFFFDY");
  CHECK(decoded("\xde\x00\0Y"s) == "\uFFFDY");
  CHECK(decoded("\0X\xd8\x3d"s) == "X\uFFFD");
  CHECK(refusal([&] { decoded("\0X\0"s); }).ends_with("ends in the middle of a character"));
}

TEST_CASE("a missing, unreadable or endless file is refused by name") {
  support::scratch_folder folder;
  CHECK(refusal([&] { read_text_file(folder.path("none")); }) ==
        folder.path("none") + ": cannot read it: No such file or directory");
  CHECK(refusal([&] { read_text_file(folder.path("")); }).ends_with("Is a directory"));
  CHECK(refusal([] { read_text_file("/dev/zero"); }).ends_with("over the limit of 128 MiB"));
}
