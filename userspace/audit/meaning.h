// What a record says about the movement of data.
#pragma once

#include "audit/record.h"

namespace papc {

// Whether a stored label holds `owner`.
bool has_owner(std::string_view label, std::string_view owner);

// An allowed flow that took in its object's content, and one that gave it new content.
bool is_read(const Record& record);
bool is_write(const Record& record);
// A flow whose object is an address or a Unix socket.
bool is_network(const Record& record);
// A flow or raise, whose object is a path or an address.
bool names_object(const Record& record);

bool is_server_raise(const Record& record);
bool is_conversation_raise(const Record& record);

// Whether the data of its owners could get somewhere new by it: into a server, conversation, file or peer, or out of
// its label.
bool spreads_data(const Record& record);
bool spreads_data_of(const Record& record, std::string_view owner);

}  // namespace papc
