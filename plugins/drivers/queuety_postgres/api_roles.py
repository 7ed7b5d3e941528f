"""Closes the tables to the roles in which an API runs its visitors' requests.

Supabase and other hosts of PostgREST grant those every new table. A visitor could then read
payloads, and push any job.
"""

from collections.abc import Sequence

# PostgREST logs in as "authenticator", and switches to a role of which that is a member. One that
# bypasses row security, as Supabase's "service_role" does, is the application's own.
ROLES = """SELECT rolname FROM pg_roles
    WHERE NOT (rolsuper OR rolbypassrls) AND rolname NOT IN (current_user, session_user)
    AND (rolname IN ('anon', 'anonymous', 'web_anon', 'authenticated')
        OR NOT rolcanlogin AND oid IN (SELECT roleid FROM pg_auth_members
            WHERE member = to_regrole('authenticator')))"""


def closing(tables: Sequence[str]) -> str:
    """A right that comes through PUBLIC or a group is the application's too, so it must stay.

    Only then is row security used, which makes some statements slower.
    """
    listed = ", ".join(f"'{table}'" for table in tables)
    return f"""DO $$
DECLARE
    visitors name[] := ARRAY({ROLES});
    visitor name;
    item text;
BEGIN
    FOREACH item IN ARRAY ARRAY[{listed}] LOOP
        FOREACH visitor IN ARRAY visitors LOOP
            EXECUTE 'REVOKE ALL ON ' || concat_ws(', ', item, (
                SELECT pg_get_serial_sequence(item, attname) FROM pg_attribute
                WHERE attrelid = to_regclass(item) AND attname = 'id'
            )) || ' FROM ' || quote_ident(visitor);
        END LOOP;
        IF EXISTS (SELECT FROM unnest(visitors) AS each
            WHERE has_table_privilege(each, item, 'SELECT, INSERT, UPDATE, DELETE'))
        THEN
            EXECUTE 'ALTER TABLE ' || item || ' ENABLE ROW LEVEL SECURITY';
            EXECUTE 'CREATE POLICY queuety_no_visitors ON ' || item
                || ' USING (current_user <> ALL (' || quote_literal(visitors) || '))';
        END IF;
    END LOOP;
END $$"""
