#!/usr/bin/env bash
# Passes if a command ends with this status. CTest can ask only for some failure, which a wrong one would give too.
# usage: ends_with.sh STATUS COMMAND...
"${@:2}"
[ $? -eq "$1" ]
