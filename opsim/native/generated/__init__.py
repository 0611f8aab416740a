"""The API that CANN generates from an OpDef."""
