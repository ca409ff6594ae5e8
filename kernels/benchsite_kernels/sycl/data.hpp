// Random input, and checking output against a reference.
#pragma once

#include <cmath>
#include <cstdlib>
#include <memory>
#include <random>

#include "case.hpp"

// Each value depends on its index alone, so that the host and a kernel can make the same input.
struct Random {
    uint32_t seed;

    static Random fresh() { return {std::random_device()()}; }

    uint32_t bits(size_t index) const
    {
        uint32_t x = seed + static_cast<uint32_t>(index);
        x = (x ^ x >> 16) * 0x9E3779B1u;
        x = (x ^ x >> 15) * 0x85EBCA77u;
        return x ^ x >> 16;
    }

    // In [0, 1).
    float fraction(size_t index) const { return (bits(index) >> 8) * 0x1p-24f; }
};

// No right answer is negative. NaN would not do: some compilers assume by default that there is none.
constexpr float UNWRITTEN = -1;

template <typename T> using Array = std::unique_ptr<T[], std::function<void(T *)>>;

// Page-aligned, because drivers choose a copy's path by alignment, which must not be left to chance.
template <typename T, typename ValueAt> Array<T> on_host(size_t count, ValueAt value_at)
{
    constexpr size_t page = 4096;
    void *memory = std::aligned_alloc(page, (count * sizeof(T) + page - 1) / page * page);
    if (!memory)
        throw Unsupported("the host has too little memory");
    Array<T> array(static_cast<T *>(memory), [](T *owned) { std::free(owned); });
    for (size_t i = 0; i < count; i++)
        array[i] = value_at(i);
    return array;
}

inline void expect(size_t index, double actual, double expected, double rtol = 0)
{
    if (!(std::abs(actual - expected) <= rtol * std::abs(expected)))
        throw std::runtime_error("wrong answer at [" + std::to_string(index) + "]: " +
                                 json::number(actual, 10) + " instead of " + json::number(expected, 10));
}
