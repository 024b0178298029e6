#include "engine/chunk_pool.hpp"
#include "engine/fused_mixer.hpp"
#include "engine/pair_finder.hpp"
#include "engine/pauli_operator.hpp"
#include "engine/stage.hpp"
#include "engine/term_picker.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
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
    std::vector<generator<1>> generators{generator<1>{{x, z}}};
    CHECK(std::ranges::equal(picker.anticommuting(terms, generators), expected));

    // Patterns 1 and 3 are those that anticommute with the first of two, and 3 with both.
    generators.emplace_back(bit_string{0, 1});
    CHECK(std::ranges::equal(picker.anticommuting(terms, generators, 0b1010), expected));
    std::erase_if(expected, [](const term<1>* each) { return each->bits[0] % 2 == 0; });
    CHECK(std::ranges::equal(picker.anticommuting(terms, generators, 0b1000), expected));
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

    key_matcher matcher{*std::pmr::new_delete_resource()};
    pair_finder<1> finder{matcher};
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

TEST_CASE("a fused gate gives the bits that its rotations do, however many hashes are equal") {
  std::pmr::memory_resource& memory = *std::pmr::new_delete_resource();
  std::mt19937 random{3};
  std::uniform_real_distribution<double> number{-1, 1};
  auto string_below = [&](std::uint64_t end) { return bit_string{random() % end, random() % end}; };
  for (int trial = 0; trial < 200; ++trial) {
    INFO(trial);
    // The gate is on qubits 0 to 2. In every other trial, the hashes ignore the other two.
    auto hash_of = [&](const bit_string& bits) {
      return linear_hash(trial % 2 == 0 ? bits : bit_string{bits[0] % 8, bits[1] % 8});
    };
    std::vector<bit_string> basis{string_below(8), string_below(8), {1 + random() % 7, 0}};
    std::vector<step> steps{{basis[2], step::rotation{0.6, 0.8}}};
    while (steps.size() < 6) {
      const bit_string& one = basis[random() % 3];
      bit_string other = random() % 2 == 0 ? basis[random() % 3] : bit_string{0, 0};
      double angle = number(random);
      steps.push_back({{one[0] ^ other[0], one[1] ^ other[1]},
                       step::rotation{std::cos(angle), std::sin(angle)}});
    }
    std::map<bit_string, double> expected;
    while (expected.size() < 300)
      expected[string_below(32)] = number(random);
    chunk_pool pool{term_pile<1>::chunk_bytes, memory};
    term_pile<1> terms;
    for (const auto& [bits, coefficient] : expected)
      terms.push({{bits[0], bits[1]}, coefficient, hash_of(bits), 0}, pool);

    for (const step& turn : steps) {
      rotation_rule rule = rule_of(turn, std::get<step::rotation>(turn.action));
      std::map<bit_string, double> before = expected;
      for (const auto& [bits, coefficient] : before) {
        if (!anticommute(bits, turn.generator))
          continue;
        bit_string partner{bits[0] ^ turn.generator[0], bits[1] ^ turn.generator[1]};
        double other = before.contains(partner) ? before.at(partner) : 0;
        coefficient_pair after = rule.mix(bits, turn.generator, {coefficient, other});
        expected[bits] = after.first;
        expected[partner] = after.second;
      }
    }
    std::erase_if(expected, [](const auto& each) { return each.second == 0; });

    std::optional<fusion> plan = fuse(steps);
    REQUIRE(plan);
    prepared_fusion<1> fused{*plan};
    term_picker<1> picker{memory};
    key_matcher matcher{memory};
    fused_mixer<1> mixer{terms, pool, matcher, memory};
    std::int64_t size = 300;
    for (const fusion::group& group : fused.plan().groups)
      size +=
          mixer.mix(picker.anticommuting(terms, fused.basis(), group.patterns), {fused, group, 0})
              .growth();
    std::map<bit_string, double> found;
    terms.for_each([&](const term<1>& each) {
      if (!each.is_hole())
        found[{each.bits[0], each.bits[1]}] += each.coefficient;
    });
    CHECK(found == expected);
    CHECK(size == std::ssize(expected));
  }
}
