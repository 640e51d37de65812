# Written by `make generate` from the catalog. Do not edit.
FUNCTIONS := TerminateBuilder DeregisterChef ClearEfs RecordInstance ClearAlarms DeregisterConsul
FOLDER_TerminateBuilder := terminate-builder
FOLDER_DeregisterChef := deregister-chef
FOLDER_ClearEfs := clear-efs
FOLDER_RecordInstance := record-instance
FOLDER_ClearAlarms := clear-alarms
FOLDER_DeregisterConsul := deregister-consul
