// Describing the devices. Standard SYCL has no back end's name, PCI address or UUID, so those are optional.
#pragma once

#include <algorithm>
#include <sstream>
#include <sycl/sycl.hpp>

#include "json.hpp"

inline void add_extensions([[maybe_unused]] const sycl::device &device, [[maybe_unused]] json::Fields &facts)
{
#if defined(SYCL_EXT_INTEL_DEVICE_INFO) && SYCL_EXT_INTEL_DEVICE_INFO >= 5
    namespace intel = sycl::ext::intel::info::device;
    std::ostringstream backend;
    backend << device.get_backend();
    facts["backend"] = json::text(backend.str());
    try {
        if (device.has(sycl::aspect::ext_intel_device_info_uuid)) {
            std::vector<std::string> bytes;
            for (const unsigned byte : device.get_info<intel::uuid>())
                bytes.push_back(std::to_string(byte));
            facts["uuid"] = json::array(bytes);
        }
        if (device.has(sycl::aspect::ext_intel_pci_address))
            facts["pci_address"] = json::text(device.get_info<intel::pci_address>().c_str());
    } catch (const sycl::exception &) {
        // A device that cannot say where it is can still be measured.
    }
#endif
}

inline std::string describe(const sycl::device &device, size_t index)
{
    namespace info = sycl::info::device;
    const auto platform = device.get_platform();
    const auto platforms = sycl::platform::get_platforms();
    const auto platform_index = std::find(platforms.begin(), platforms.end(), platform) - platforms.begin();
    json::Fields facts = {
        {"index", std::to_string(index)},
        {"name", json::text(device.get_info<info::name>())},
        {"vendor", json::text(device.get_info<info::vendor>())},
        {"vendor_id", std::to_string(device.get_info<info::vendor_id>())},
        {"is_cpu", device.is_cpu() ? "true" : "false"},
        {"platform", json::text(platform.get_info<sycl::info::platform::name>())},
        {"platform_index", std::to_string(platform_index)},
        {"driver_version", json::text(device.get_info<info::driver_version>())},
        {"compute_units", std::to_string(device.get_info<info::max_compute_units>())},
        {"memory_bytes", std::to_string(device.get_info<info::global_mem_size>())},
    };
    add_extensions(device, facts);
    return json::object(facts);
}
