//===- Error.cpp - The exception that Latten throws -----------------------===//

#include "latten/Support/Error.h"
#include "latten/Support/FileError.h"

// Anchors the type information, so that every module catches the same type.
latten::Error::~Error() = default;
latten::FileError::~FileError() = default;
