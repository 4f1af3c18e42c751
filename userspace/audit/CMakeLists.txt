papc_library(audit papc_storage Threads::Threads)
