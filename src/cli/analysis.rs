//! Arguments of the commands that read models and logs.
