/* Does the work of CREATE EXTENSION and ALTER EXTENSION UPDATE with a script that is in no file.
   opreplay_database/installer.py says when that is needed. */
#include "extension/versions.h"

#include "access/xact.h"
#include "catalog/pg_namespace.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"

PG_FUNCTION_INFO_V1(opr_run_extension_script);

/* What the script creates becomes a member of the extension, which is made if need be, with no version. */
Datum opr_run_extension_script(PG_FUNCTION_ARGS) {
    if (IsUnderPostmaster)
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("the extension can be installed in this way only in single-user mode"));
    Oid extension = get_extension_oid("opreplay", true);
    if (!OidIsValid(extension)) {
        Datum none = PointerGetDatum(NULL);
        ObjectAddress made =
            InsertExtensionTuple("opreplay", GetUserId(), PG_CATALOG_NAMESPACE, false, "", none, none, NIL);
        extension = made.objectId;
        CommandCounterIncrement();
    }
    creating_extension = true;
    CurrentExtensionObject = extension;
    PG_TRY();
    {
        SPI_connect();
        int status = SPI_execute(text_to_cstring(PG_GETARG_TEXT_PP(0)), false, 0);
        if (status < 0) elog(ERROR, "the extension's script failed: %s", SPI_result_code_string(status));
        SPI_finish();
    }
    PG_FINALLY();
    {
        creating_extension = false;
        CurrentExtensionObject = InvalidOid;
    }
    PG_END_TRY();
    PG_RETURN_VOID();
}
