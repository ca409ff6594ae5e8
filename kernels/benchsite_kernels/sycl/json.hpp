// Just enough JSON to write. Each function gives text that the others take as a value.
#pragma once

#include <cstdio>
#include <map>
#include <string>
#include <vector>

namespace json {

using Fields = std::map<std::string, std::string>;

inline std::string text(const std::string &plain)
{
    std::string quoted = "\"";
    for (const unsigned char c : plain) {
        char escaped[8];
        std::snprintf(escaped, sizeof escaped, c < 0x20 || c == '"' || c == '\\' ? "\\u%04x" : "%c", c);
        quoted += escaped;
    }
    return quoted + '"';
}

inline std::string number(double value, int digits = 6)
{
    char written[32];
    std::snprintf(written, sizeof written, "%.*g", digits, value);
    return written;
}

inline std::string joined(const std::vector<std::string> &values)
{
    std::string all;
    for (const auto &value : values)
        all += (all.empty() ? "" : ", ") + value;
    return all;
}

inline std::string array(const std::vector<std::string> &values) { return '[' + joined(values) + ']'; }

inline std::string object(const Fields &fields)
{
    std::vector<std::string> members;
    for (const auto &[name, value] : fields)
        members.push_back(text(name) + ": " + value);
    return '{' + joined(members) + '}';
}

} // namespace json
