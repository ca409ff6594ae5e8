// Queues and memory of a device. A case that asks for what the device lacks is skipped.
#pragma once

#include "data.hpp"

// The rest is left to the driver and to other processes.
constexpr double USABLE_MEMORY = 0.75;

inline void require(const sycl::device &device, sycl::aspect aspect, const std::string &feature)
{
    if (!device.has(aspect))
        throw Unsupported("the device has no " + feature);
}

inline void require_memory(const sycl::device &device, size_t arrays, size_t bytes)
{
    const auto largest = device.get_info<sycl::info::device::max_mem_alloc_size>();
    const auto total = device.get_info<sycl::info::device::global_mem_size>();
    if (bytes > largest)
        throw Unsupported("needs a buffer of " + std::to_string(bytes) + " bytes; the device allows " +
                          std::to_string(largest));
    if (arrays * bytes > total * USABLE_MEMORY)
        throw Unsupported("needs " + std::to_string(arrays * bytes) + " bytes, too much of the device's " +
                          std::to_string(total));
}

// The default handler would end the process, and the reason would be lost.
inline void rethrow(sycl::exception_list errors)
{
    for (const auto &error : errors)
        std::rethrow_exception(error);
}

inline sycl::queue new_queue(const sycl::device &device, const sycl::property_list &properties = {})
{
    return sycl::queue(sycl::context(device, rethrow), device, rethrow, properties);
}

inline sycl::queue queue_timed_by(Clock clock, const sycl::device &device)
{
    if (clock == Clock::host)
        return new_queue(device, {sycl::property::queue::in_order()});
    return new_queue(device, {sycl::property::queue::in_order(), sycl::property::queue::enable_profiling()});
}

template <typename T> Array<T> on_device(sycl::queue &queue, const Array<T> &values, size_t count)
{
    require(queue.get_device(), sycl::aspect::usm_device_allocations, "unified shared memory");
    Array<T> array(sycl::malloc_device<T>(count, queue), [queue](T *owned) { sycl::free(owned, queue); });
    if (!array)
        throw std::runtime_error("the device refused to allocate memory");
    queue.memcpy(array.get(), values.get(), count * sizeof(T)).wait_and_throw();
    return array;
}

template <typename T> void upload(sycl::queue &queue, const Array<T> &values, sycl::buffer<T> &buffer)
{
    queue.submit([&](sycl::handler &commands) {
        commands.copy(values.get(), sycl::accessor(buffer, commands, sycl::write_only));
    });
    queue.wait_and_throw();
}

template <typename T> sycl::buffer<T> uploaded(sycl::queue &queue, const Array<T> &values, size_t count)
{
    sycl::buffer<T> buffer{sycl::range<1>(count)};
    upload(queue, values, buffer);
    return buffer;
}
