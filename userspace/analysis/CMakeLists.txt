papc_library(analysis papc_mediator)
