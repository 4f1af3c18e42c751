// What both programs do first. The one on the PATH is a small front, which hands all but plain launches to the whole.
#pragma once

#include <exception>
#include <optional>
#include <span>
#include <string>

namespace papc::cli {

// Carries out `run` or `exec` if its arguments are plain, and returns the exit status. Anything else is left to the
// whole program's parser, which takes as long to load as a command takes to run.
std::optional<int> start(std::span<char* const> arguments);
void print_error(const std::exception& error);

// Where each is installed, given the other. A whole program that stands alone is its own front.
std::string whole_program_of(const std::string& front);
std::string front_of(const std::string& whole_program);

}  // namespace papc::cli
