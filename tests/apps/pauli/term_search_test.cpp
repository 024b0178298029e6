#include "engine/chunk_pool.hpp"
#include "engine/pair_finder.hpp"
#include "engine/pauli_operator.hpp"
#include "engine/term_picker.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <memory_resource>
#include <random>
#include <vector>

using namespace pauli;

TEST_CASE(
    "the picker lists the anticommuting terms of a growing pile, within its index and beyond") {
  std::pmr::memory_resource& memory = *std::pmr::new_delete_resource();
  chunk_pool pool{term_pile<1>::chunk_bytes, memory};
  term_pile<1> terms;
  term_picker<1> picker{memory, 5};
  std::mt19937_64 random{1};
  for (std::size_t size : {0, 1, 63, 64, 64, 65, 128, 200, 319, 320, 321, 500}) {
    INFO(size);
    while (terms.size() < size)
      terms.push({{random(), random()}, 1, 0, 0}, pool);
    terms.vacancy(pool) = {{random(), random()}, 1, 0, 0};
    // The Z part of the strings falls behind in the index while the generators have no X part.
    std::uint64_t x = size % 2 == 0 ? random() : 0;
    std::uint64_t z = random();
    std::vector<term<1>*> expected;
    terms.for_each([&](term<1>& each) {
      if ((std::popcount(each.bits[0] & z) + std::popcount(each.bits[1] & x)) % 2 != 0)
        expected.push_back(&each);
    });
    CHECK(std::ranges::equal(picker.anticommuting(terms, {x, z}, conflicting_bits({x, z})),
                             expected));
  }
}

TEST_CASE("terms are paired by their strings, however many hashes are equal") {
  std::mt19937 random{2};
  for (std::uint32_t hash_bits : {0x0U, 0x7U, 0xf0U, 0xffU}) {
    INFO(hash_bits);
    // The generator is bit 0, so 0 to 99 make 50 pairs, and the even strings from 100 on are lone.
    std::vector<term<1>> terms;
    for (std::uint32_t x = 0; x < 160; x += x < 100 ? 1 : 2)
      terms.push_back({{x, 0}, 1, x & hash_bits, 0});
    std::ranges::shuffle(terms, random);
    std::vector<term<1>*> picked(terms.size());
    std::ranges::transform(terms, picked.begin(), [](term<1>& each) { return &each; });

    pair_finder<1> finder{*std::pmr::new_delete_resource()};
    std::vector<int> visits(50);
    term_list<1> lone =
        finder.split(picked, {{1, 0}, 1 & hash_bits}, [&](term<1>& first, term<1>& second) {
          CHECK((first.bits[0] ^ second.bits[0]) == 1);
          ++visits.at(first.bits[0] / 2);
        });
    CHECK(visits == std::vector<int>(50, 1));
    CHECK(lone.size() == 30);
    CHECK(std::ranges::all_of(lone, [](const term<1>* each) { return each->bits[0] >= 100; }));
  }
}
