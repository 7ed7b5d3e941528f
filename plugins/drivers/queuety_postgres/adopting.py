"""Gives a table that an upgrade adds the schema, the rights and the owner of an older one.

A grant on all tables covers only those that existed then. Without this, an application's role could
end no job after the upgrade.
"""


def adopting(new: str, old: str) -> str:
    return f"""DO $$
DECLARE
    model pg_class := (SELECT pg_class FROM pg_class WHERE oid = '{old}'::regclass);
    added regclass := '{new}';
    given record;
BEGIN
    EXECUTE 'ALTER TABLE ' || added || ' SET SCHEMA ' || model.relnamespace::regnamespace;
    FOR given IN SELECT * FROM aclexplode(coalesce(model.relacl, acldefault('r', model.relowner)))
    LOOP
        EXECUTE 'GRANT ' || given.privilege_type || ' ON ' || added || ' TO '
            || CASE given.grantee WHEN 0 THEN 'PUBLIC' ELSE given.grantee::regrole::text END;
    END LOOP;
    EXECUTE 'ALTER TABLE ' || added || ' OWNER TO ' || model.relowner::regrole;
END $$"""
