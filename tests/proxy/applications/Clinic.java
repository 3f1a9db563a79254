// Uses the clinic through JDBC, and prints all that it learns. Its arguments are an address and a password.
import java.io.*;
import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.*;
import org.postgresql.PGConnection;

public class Clinic {
    static void print(ResultSet rows, String... wanted) throws SQLException {
        ResultSetMetaData about = rows.getMetaData();
        while (rows.next()) {
            for (int at = 1; at <= about.getColumnCount(); at++) {
                if (wanted.length > 0 && !List.of(wanted).contains(about.getColumnName(at))) continue;
                Object value = rows.getObject(at);
                System.out.print((value instanceof byte[] bytes ? Arrays.toString(bytes) : value) + "|");
            }
            System.out.println();
        }
    }

    static void write(Connection connection) throws SQLException {
        PreparedStatement add = connection.prepareStatement(
            "insert into patients (uid, name, born, insured, floor, number, weight, photo) values (?, ?, ?, ?, ?, ?, ?, ?)",
            new String[] {"id", "name"});
        for (int at = 3; at < 15; at++) {
            add.setObject(1, UUID.fromString("77707770-0000-4000-8000-0000000001" + (10 + at)));
            add.setString(2, "zzyzx " + at);
            add.setObject(3, LocalDate.of(1777, 3, at));
            add.setBoolean(4, at % 2 == 0);
            add.setShort(5, (short) at);
            if (at % 4 == 0) add.setNull(6, Types.INTEGER);
            else add.setInt(6, 7770000 + at);
            add.setDouble(7, 77703.5);
            add.setBytes(8, "zzyzx".getBytes());
            add.addBatch();
        }
        add.executeBatch();
        print(add.getGeneratedKeys());

        PreparedStatement visit = connection.prepareStatement(
            "insert into visits (patient, doctor, at, cost) values (1, 1, ?, ?), (2, 2, ?, ?)");
        visit.setTimestamp(1, Timestamp.valueOf("2077-01-02 03:04:05.678"));
        visit.setBigDecimal(2, new BigDecimal("77701.255"));
        visit.setObject(3, OffsetDateTime.parse("2077-03-04T05:06:07+05:30"));
        visit.setLong(4, 77702);
        visit.executeUpdate();
    }

    static void read(Connection connection) throws SQLException {
        // From its fifth run on, a statement is prepared on the server and its rows come in binary.
        PreparedStatement find = connection.prepareStatement(
            "select * from patients left join visits on patient = patients.id where name = any(?) or born = ? order by 1, at");
        find.setFetchSize(2);
        for (int at = 3; at < 11; at++) {
            find.setArray(1, connection.createArrayOf("text", new String[] {"Bo zzyzx", "zzyzx " + at}));
            find.setDate(2, java.sql.Date.valueOf("1777-01-02"));
            print(find.executeQuery());
        }
        ResultSetMetaData about = connection.prepareStatement("select * from doctors").getMetaData();
        for (int at = 1; at <= about.getColumnCount(); at++)
            System.out.println(about.getColumnTypeName(at) + " " + about.getPrecision(at) + " " + about.isNullable(at));
    }

    static void fail(Connection connection) throws SQLException {
        for (String statement : List.of("update doctors set name = ?", "select from doctors where nmae = ?")) {
            Savepoint before = connection.setSavepoint();
            try (PreparedStatement failing = connection.prepareStatement(statement)) {
                failing.setString(1, "zzyzx");
                failing.execute();
            } catch (SQLException error) {
                System.out.println("failed with " + error.getSQLState());
                connection.rollback(before);
            }
        }
    }

    static void reflect(DatabaseMetaData about) throws SQLException {
        print(about.getTables(null, "public", "%", new String[] {"TABLE", "VIEW"}));
        print(about.getColumns(null, "public", "%", "%"));
        print(about.getPrimaryKeys(null, "public", "patients"));
        print(about.getImportedKeys(null, "public", "visits"));
        print(about.getIndexInfo(null, "public", "patients", false, true), "COLUMN_NAME", "FILTER_CONDITION");
        print(about.getBestRowIdentifier(null, "public", "doctors", 0, true));
        print(about.getTablePrivileges(null, "public", "doctors"), "PRIVILEGE");
        print(about.getColumnPrivileges(null, "public", "doctors", "fee"), "PRIVILEGE");
        print(about.getUDTs(null, "public", "%", null));
        print(about.getFunctions(null, "public", "%"));
        print(about.getFunctionColumns(null, "public", "%", "%"));
        print(about.getProcedures(null, "public", "%"));
        System.out.println(about.getTypeInfo().next() + " " + about.getSchemas().next() + " " + about.getSQLKeywords());
    }

    public static void main(String[] arguments) throws Exception {
        try (Connection connection = DriverManager.getConnection(arguments[0], "owner", arguments[1])) {
            connection.setAutoCommit(false);
            write(connection);
            fail(connection);
            read(connection);
            var copier = connection.unwrap(PGConnection.class).getCopyAPI();
            copier.copyIn("copy doctors (name, fee) from stdin csv", new StringReader("Dr Java zzyzx,77704\n"));
            copier.copyOut("copy doctors to stdout", System.out);
            connection.commit();
            reflect(connection.getMetaData());
        }
    }
}
