# Written by `make generate` from the catalog. Do not edit.
FUNCTIONS := TerminateBuilder DeregisterChef ClearEfs
FOLDER_TerminateBuilder := terminate-builder
FOLDER_DeregisterChef := deregister-chef
FOLDER_ClearEfs := clear-efs
