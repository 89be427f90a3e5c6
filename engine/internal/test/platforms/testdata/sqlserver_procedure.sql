SET ANSI_NULLS ON;
SET QUOTED_IDENTIFIER ON;
SET ANSI_PADDING, ANSI_WARNINGS, ARITHABORT, CONCAT_NULL_YIELDS_NULL ON;
SET NUMERIC_ROUNDABORT OFF;
GO

IF OBJECT_ID(N'[dw].[tidemark_load_sales]') IS NULL
  EXEC(N'CREATE PROCEDURE [dw].[tidemark_load_sales] AS THROW 50000, ''This procedure was not deployed whole.'', 1;');
GO

-- The load of sales, exported by Tidemark. It shares the state, lock and log of tidemark run. Unlike that:
-- - It does not hold the watermark behind open transactions: the look-back (or a rowversion) alone covers late commits.
-- - It reads all the rows in one statement and commits once, so an interrupted load starts over.
-- - While the table is paused it does nothing and succeeds, so what depends on it goes on.
-- - It does not retry transient errors; let the scheduler do that.
-- - It does not notice changes to the source's columns or the configuration, and logs no warnings: export it again after a change.
ALTER PROCEDURE [dw].[tidemark_load_sales]
AS
BEGIN
  SET NOCOUNT ON;
  DECLARE @table_name nvarchar(4000) = N'sales';
  DECLARE @target_table nvarchar(4000) = N'"dw.sales"';
  DECLARE @actor nvarchar(4000);
  DECLARE @token nvarchar(4000);
  DECLARE @last_run_id bigint;
  DECLARE @revision bigint;
  DECLARE @stored_watermark nvarchar(4000);
  DECLARE @watermark_before nvarchar(4000);
  DECLARE @control_moved bigint;
  DECLARE @watermark_column nvarchar(4000) = N'src.modified (time)';
  DECLARE @present nvarchar(4000);
  DECLARE @control_seen nvarchar(4000);
  DECLARE @window_from nvarchar(4000);
  DECLARE @run_id bigint;
  DECLARE @kind nvarchar(4000) = N'load';
  DECLARE @reason nvarchar(4000) = N'stored procedure';
  DECLARE @window_to nvarchar(4000);
  DECLARE @warnings nvarchar(4000);
  DECLARE @lower_bound nvarchar(4000);
  DECLARE @newest nvarchar(4000);
  DECLARE @watermark_after nvarchar(4000);
  DECLARE @control_next nvarchar(4000);
  DECLARE @definition nvarchar(max) = N'{"source":"src","key":["id"],"watermark":"modified","columns":[{"name":"id","from":"id","type":"INTEGER"},{"name":"customer","from":"customer","type":"TEXT"},{"name":"total","from":"total","type":"DECIMAL(12,2)"},{"name":"modified","from":"modified","type":"TIMESTAMP"}]}';
  DECLARE @resume_from nvarchar(4000);
  DECLARE @held_watermark nvarchar(4000);
  DECLARE @held_by nvarchar(4000);
  DECLARE @status nvarchar(4000) = N'ok';
  DECLARE @timings nvarchar(4000);
  DECLARE @failure nvarchar(4000);

  -- Heed a pause
  DECLARE @paused int;
  SET @paused = 0;
  IF OBJECT_ID(N'[tidemark_pauses]') IS NOT NULL
    SET @paused = CASE WHEN EXISTS (SELECT 1 FROM [tidemark_pauses] WHERE table_name = @table_name AND target_table = @target_table) THEN 1 ELSE 0 END;
  IF @paused = 1
    PRINT N'sales is paused, so its load is skipped.';
  IF @paused = 0
  BEGIN
    -- ======== Bookkeeping ========

    -- Leave the caller's transaction alone
    IF @@TRANCOUNT > 0
      THROW 50000, N'This load commits and rolls back by itself. Run it outside a transaction.', 1;

    -- Lock the target
    SET XACT_ABORT ON;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SET DEADLOCK_PRIORITY LOW;
    SET LOCK_TIMEOUT 15000;
    DECLARE @granted int;
    EXEC @granted = sp_getapplock @Resource = N'tidemark:"dw.sales"', @LockMode = 'Exclusive', @LockOwner = 'Session', @LockTimeout = 1000;
    IF @granted < 0 THROW 50000, N'tidemark/busy: <<another run holds this table>>', 1;

    BEGIN TRY
      -- Create the control tables
      BEGIN TRANSACTION;
      EXEC sp_getapplock @Resource = N'tidemark', @LockMode = 'Exclusive';
      IF OBJECT_ID(N'[tidemark_version]') IS NULL
      CREATE TABLE [tidemark_version] (
        [version] bigint NOT NULL,
        PRIMARY KEY ([version])
      );
      IF OBJECT_ID(N'[tidemark_state]') IS NULL
      CREATE TABLE [tidemark_state] (
        [table_name] nvarchar(128) NOT NULL,
        [target_table] nvarchar(300) NOT NULL,
        [watermark] nvarchar(64) NULL,
        [watermark_column] nvarchar(max) NULL,
        [resume_from] nvarchar(64) NULL,
        [held_watermark] nvarchar(64) NULL,
        [held_by] nvarchar(max) NULL,
        [control_value] nvarchar(64) NULL,
        [target_had_rows] bigint NOT NULL,
        [definition] nvarchar(max) NULL,
        [revision] bigint NOT NULL,
        [updated_at] datetimeoffset(3) NOT NULL,
        PRIMARY KEY ([table_name], [target_table])
      );
      IF OBJECT_ID(N'[tidemark_runs]') IS NULL
      CREATE TABLE [tidemark_runs] (
        [table_name] nvarchar(128) NOT NULL,
        [target_table] nvarchar(300) NOT NULL,
        [run_id] bigint NOT NULL,
        [kind] nvarchar(16) NOT NULL,
        [status] nvarchar(16) NOT NULL,
        [actor] nvarchar(max) NULL,
        [reason] nvarchar(max) NULL,
        [started_at] datetimeoffset(3) NOT NULL,
        [duration_ms] bigint NULL,
        [watermark_column] nvarchar(max) NULL,
        [window_from] nvarchar(64) NULL,
        [window_to] nvarchar(64) NULL,
        [watermark_before] nvarchar(64) NULL,
        [watermark_after] nvarchar(64) NULL,
        [rows_read] bigint NOT NULL,
        [rows_inserted] bigint NOT NULL,
        [rows_updated] bigint NOT NULL,
        [rows_deleted] bigint NOT NULL,
        [rows_unchanged] bigint NOT NULL,
        [error_message] nvarchar(max) NULL,
        [warnings] nvarchar(max) NULL,
        [timings] nvarchar(max) NULL,
        [token] nvarchar(32) NOT NULL,
        PRIMARY KEY ([table_name], [target_table], [run_id])
      );
      INSERT INTO [tidemark_version] (version)
      SELECT 1
      WHERE NOT EXISTS (SELECT 1 FROM [tidemark_version]);
      COMMIT TRANSACTION;

      -- Read the watermark
      IF (SELECT MAX(version) FROM [tidemark_version]) > 1
        THROW 50000, N'The state has a newer format. Export this procedure again.', 1;
      SET @actor = SUSER_SNAME();
      SET @token = REPLACE(CAST(NEWID() AS varchar(36)), '-', '');
      SET @last_run_id = (SELECT COALESCE(MAX(run_id), 0) FROM [tidemark_runs] WHERE table_name = @table_name AND target_table = @target_table);
      SET @revision = COALESCE((SELECT MAX(revision) FROM [tidemark_state] WHERE table_name = @table_name AND target_table = @target_table), 0);
      SET @stored_watermark = (SELECT MAX(watermark) FROM [tidemark_state] WHERE table_name = @table_name AND target_table = @target_table);
      SET @watermark_before = @stored_watermark;
      SET @control_moved = 0;
      IF @watermark_before IS NOT NULL AND (SELECT MAX(watermark_column) FROM [tidemark_state] WHERE table_name = @table_name AND target_table = @target_table) <> @watermark_column
        THROW 50000, N'The watermark belongs to another column. Run tidemark once, and export this procedure again.', 1;
      SET @present = CONVERT(nvarchar(40), SYSDATETIME(), 121);
      SET @control_seen = (SELECT CONVERT(nvarchar(40), MAX([mark]), 121) COLLATE Latin1_General_100_BIN2 FROM [control] WHERE [name] = @table_name);
      IF COALESCE(@control_seen, '') <> COALESCE((SELECT MAX(control_value) FROM [tidemark_state] WHERE table_name = @table_name AND target_table = @target_table), '?')
        AND (@control_seen IS NULL OR CONVERT(datetime2(7), @control_seen, 121) <= CONVERT(datetime2(7), @present, 121))
        SET @watermark_before = CASE WHEN CONVERT(datetime2(7), @control_seen, 121) <> CONVERT(datetime2(7), N'1900-01-01 00:00:00', 121) THEN @control_seen END;
      IF (SELECT MAX(revision) FROM [tidemark_state] WHERE table_name = @table_name AND target_table = @target_table) IS NOT NULL
        AND COALESCE(CONVERT(datetime2(7), @watermark_before, 121), CONVERT(datetime2(7), N'1900-01-01 00:00:00', 121)) <> COALESCE(CONVERT(datetime2(7), @stored_watermark, 121), CONVERT(datetime2(7), N'1900-01-01 00:00:00', 121))
        SET @control_moved = 1;
      SET @window_from = CASE WHEN CAST(CONVERT(datetime2(7), @watermark_before, 121) AS datetime2(7)) >= N'0001-01-01 00:05:00'
        THEN CONVERT(nvarchar(40), DATEADD(second, -300, CAST(CONVERT(datetime2(7), @watermark_before, 121) AS datetime2(7))), 121) END;
      SET @run_id = @last_run_id + 1 + @control_moved;

      -- Check the watermark and log the run
      BEGIN TRANSACTION;
      DECLARE @fault_stale nvarchar(2048);
      SET @fault_stale = (
        SELECT TOP (1) REPLACE(fault, '%', '%%') FROM (
          SELECT N'tidemark/stale: <<the state of the table changed after this plan was made>>' AS fault
          WHERE (SELECT MAX(version) FROM [tidemark_version]) > 1
             OR (SELECT COALESCE(MAX(run_id), 0) FROM [tidemark_runs] WHERE table_name = @table_name AND target_table = @target_table) <> @last_run_id
             OR COALESCE((SELECT MAX(revision) FROM [tidemark_state] WHERE table_name = @table_name AND target_table = @target_table), 0) <> @revision
             OR COALESCE((SELECT MAX(watermark) FROM [tidemark_state] WHERE table_name = @table_name AND target_table = @target_table), '') <> COALESCE(@stored_watermark, '')
             OR COALESCE((SELECT CONVERT(nvarchar(40), MAX([mark]), 121) COLLATE Latin1_General_100_BIN2 FROM [control] WHERE [name] = @table_name), '') <> COALESCE(@control_seen, '')
        ) AS g
      );
      IF @fault_stale IS NOT NULL THROW 50000, @fault_stale, 1;
      INSERT INTO [tidemark_state] (table_name, target_table, target_had_rows, revision, updated_at)
      SELECT @table_name, @target_table, 0, 0, SYSUTCDATETIME()
      WHERE NOT EXISTS (SELECT 1 FROM [tidemark_state] WHERE table_name = @table_name AND target_table = @target_table);
      UPDATE [tidemark_state]
      SET watermark = @watermark_before,
        watermark_column = @watermark_column,
        control_value = @control_seen,
        resume_from = CASE WHEN @control_moved = 1 THEN NULL ELSE resume_from END
      WHERE table_name = @table_name AND target_table = @target_table;
      UPDATE [tidemark_runs]
      SET status = 'interrupted'
      WHERE table_name = @table_name AND target_table = @target_table
        AND status = 'running';
      INSERT INTO [tidemark_runs] (table_name, target_table, run_id, kind, status, actor, reason, duration_ms,
        watermark_before, watermark_after, token, started_at, watermark_column, rows_read,
        rows_inserted, rows_updated, rows_deleted, rows_unchanged)
      SELECT @table_name, @target_table, @last_run_id + 1, 'reset', 'ok', N'control', 'moved in the control table', 0, @stored_watermark, @watermark_before, @token, SYSUTCDATETIME(), @watermark_column, 0, 0, 0, 0, 0
      WHERE @control_moved = 1;
      INSERT INTO [tidemark_runs] (table_name, target_table, run_id, kind, status, actor, reason, window_from,
        window_to, watermark_before, watermark_after, warnings, token, started_at,
        watermark_column, rows_read, rows_inserted, rows_updated, rows_deleted,
        rows_unchanged)
      SELECT @table_name, @target_table, @run_id, @kind, 'running', @actor, @reason, @window_from, @window_to, @watermark_before, @watermark_before, @warnings, @token, SYSUTCDATETIME(), @watermark_column, 0, 0, 0, 0, 0;
      COMMIT TRANSACTION;

      -- Check the source and the target
      IF @watermark_before IS NOT NULL AND (SELECT MAX(target_had_rows) FROM [tidemark_state] WHERE table_name = @table_name AND target_table = @target_table) = 1
        AND CONVERT(datetime2(7), @watermark_before, 121) >= CONVERT(datetime2(7), @stored_watermark, 121)
      BEGIN
        IF OBJECT_ID(N'[dw].[sales]') IS NULL
          THROW 50000, N'The target was emptied or dropped, but its watermark was kept. Use tidemark reset.', 1;
        IF NOT EXISTS (SELECT 1 FROM [dw].[sales])
          THROW 50000, N'The target was emptied or dropped, but its watermark was kept. Use tidemark reset.', 1;
      END;
      EXEC(N'DECLARE @n int; SET @n = (
        SELECT COUNT(*)
        FROM (
          SELECT [id], [customer], [total], [modified], [modified] AS [tidemark_mark]
          FROM [src]
        ) AS a
        WHERE 1 = 0
      )');
      IF OBJECT_ID(N'[dw].[sales]') IS NOT NULL
      EXEC(N'DECLARE @n int; SET @n = (
        SELECT COUNT(*)
        FROM (
          SELECT [id], [customer], [total], [modified]
          FROM [dw].[sales]
        ) AS a
        WHERE 1 = 0
      )');

      -- ======== The load ========

      -- Find the next watermark
      SET @lower_bound = COALESCE(@window_from, N'0001-01-01 00:00:00');
      SELECT @newest = CONVERT(nvarchar(40), mark, 121) FROM (
        SELECT MAX([modified])
        FROM [src]
        WHERE [modified] >= CONVERT(datetime2(7), @lower_bound, 121)
          AND [modified] <= CONVERT(datetime2(7), @present, 121)
      ) AS a (mark)
      OPTION (RECOMPILE);
      SET @watermark_after = CASE WHEN @newest IS NULL OR CONVERT(datetime2(7), @newest, 121) <= CONVERT(datetime2(7), @watermark_before, 121)
        THEN @watermark_before ELSE @newest END;
      SET @control_next = COALESCE(LEFT(CONVERT(nvarchar(40), CAST(CONVERT(datetime2(7), @watermark_after, 121) AS datetime2(7)), 121), 26), N'1900-01-01 00:00:00');

      -- Create the staging
      CREATE TABLE #tidemark_delta (
        [id] bigint NULL,
        [customer] nvarchar(max) COLLATE DATABASE_DEFAULT NULL,
        [total] decimal(12,2) NULL,
        [modified] datetime2(7) NULL,
        [tidemark_versions] bigint NULL,
        [tidemark_action] nvarchar(10) COLLATE DATABASE_DEFAULT NULL
      );

      -- Create the target
      IF OBJECT_ID(N'[dw].[sales]') IS NULL
      CREATE TABLE [dw].[sales] (
        [id] bigint NOT NULL,
        [customer] nvarchar(max) NULL,
        [total] decimal(12,2) NULL,
        [modified] datetime2(7) NULL,
        PRIMARY KEY ([id])
      );

      -- Stage the delta
      INSERT INTO #tidemark_delta ([id], [customer], [total], [modified], [tidemark_versions], [tidemark_action])
      SELECT s.[id], s.[customer], s.[total], s.[modified],
        1 AS tidemark_versions,
        CASE
          WHEN t.[id] IS NULL THEN 'insert'
          WHEN (t.[customer] <> s.[customer] COLLATE Latin1_General_100_BIN2 OR ISNULL(DATALENGTH(t.[customer]), -1) <> ISNULL(DATALENGTH(s.[customer]), -1))
            OR (t.[total] <> s.[total] OR t.[total] IS NULL AND s.[total] IS NOT NULL OR t.[total] IS NOT NULL AND s.[total] IS NULL)
            OR (t.[modified] <> s.[modified] OR t.[modified] IS NULL AND s.[modified] IS NOT NULL OR t.[modified] IS NOT NULL AND s.[modified] IS NULL) THEN 'update'
          ELSE 'unchanged'
        END AS tidemark_action
      FROM (
        SELECT [id], [customer], [total], [modified]
        FROM [src]
        WHERE ([modified] >= CONVERT(datetime2(7), @lower_bound, 121) OR [modified] IS NULL)
      ) AS s
      LEFT JOIN [dw].[sales] AS t ON t.[id] = s.[id]
      OPTION (RECOMPILE);

      -- Begin
      BEGIN TRANSACTION;

      -- Merge into the target
      MERGE INTO [dw].[sales] WITH (HOLDLOCK) AS t
      USING (SELECT * FROM #tidemark_delta AS s WHERE s.tidemark_action <> 'unchanged') AS s
        ON t.[id] = s.[id]
      WHEN MATCHED THEN
        UPDATE SET [customer] = s.[customer], [total] = s.[total], [modified] = s.[modified]
      WHEN NOT MATCHED BY TARGET THEN
        INSERT ([id], [customer], [total], [modified])
        VALUES (s.[id], s.[customer], s.[total], s.[modified]);

      -- ======== Bookkeeping ========

      -- Advance the watermark
      DECLARE @fault_overtaken nvarchar(2048);
      SET @fault_overtaken = (
        SELECT TOP (1) REPLACE(fault, '%', '%%') FROM (
          SELECT N'tidemark/overtaken: <<another run of this table started meanwhile>>' AS fault
          WHERE EXISTS (SELECT 1 FROM [tidemark_runs] WHERE table_name = @table_name AND target_table = @target_table AND run_id >= @run_id AND token <> @token)
        ) AS g
      );
      IF @fault_overtaken IS NOT NULL THROW 50000, @fault_overtaken, 1;
      DECLARE @fault_control_moved nvarchar(2048);
      SET @fault_control_moved = (
        SELECT TOP (1) REPLACE(fault, '%', '%%') FROM (
          SELECT N'tidemark/stale: <<someone moved the watermark in the control table during the run>>' AS fault
          WHERE COALESCE((SELECT CONVERT(nvarchar(40), MAX([mark]), 121) COLLATE Latin1_General_100_BIN2 FROM [control] WHERE [name] = @table_name), '') <> COALESCE((SELECT MAX(control_value) FROM [tidemark_state] WHERE table_name = @table_name AND target_table = @target_table), '')
        ) AS g
      );
      IF @fault_control_moved IS NOT NULL THROW 50000, @fault_control_moved, 1;
      UPDATE [control]
      SET [mark] = CONVERT(datetime2(6), @control_next, 121)
      WHERE [name] = @table_name;
      INSERT INTO [control] ([name], [mark])
      SELECT @table_name, CONVERT(datetime2(6), @control_next, 121)
      WHERE NOT EXISTS (SELECT 1 FROM [control] WHERE [name] = @table_name);
      UPDATE [tidemark_state]
      SET target_had_rows = CASE WHEN EXISTS (SELECT 1 FROM [dw].[sales]) THEN 1 ELSE 0 END,
        definition = @definition,
        watermark = @watermark_after,
        watermark_column = @watermark_column,
        resume_from = @resume_from,
        held_watermark = @held_watermark,
        held_by = @held_by,
        control_value = (SELECT CONVERT(nvarchar(40), MAX([mark]), 121) COLLATE Latin1_General_100_BIN2 FROM [control] WHERE [name] = @table_name),
        revision = revision + 1,
        updated_at = SYSUTCDATETIME()
      WHERE table_name = @table_name AND target_table = @target_table;
      UPDATE [tidemark_runs]
      SET status = @status,
        timings = @timings,
        duration_ms = DATEDIFF_BIG(millisecond, CAST(started_at AS datetime2(3)), SYSUTCDATETIME()),
        watermark_after = @watermark_after,
        rows_read = rows_read + c.more_rows_read,
        rows_inserted = rows_inserted + c.more_rows_inserted,
        rows_updated = rows_updated + c.more_rows_updated,
        rows_deleted = rows_deleted + c.more_rows_deleted,
        rows_unchanged = rows_unchanged + c.more_rows_unchanged
      FROM (
        SELECT COALESCE(SUM(CAST(s.tidemark_versions AS bigint)), 0) AS more_rows_read,
          COUNT_BIG(CASE WHEN s.tidemark_action = 'insert' THEN 1 END) AS more_rows_inserted,
          COUNT_BIG(CASE WHEN s.tidemark_action = 'update' THEN 1 END) AS more_rows_updated,
          COUNT_BIG(CASE WHEN s.tidemark_action = 'delete' THEN 1 END) AS more_rows_deleted,
          COUNT_BIG(CASE WHEN s.tidemark_action = 'unchanged' THEN 1 END) AS more_rows_unchanged
        FROM #tidemark_delta AS s
      ) AS c
      WHERE table_name = @table_name AND target_table = @target_table AND run_id = @run_id AND token = @token;

      -- Commit
      COMMIT TRANSACTION;
    END TRY
    BEGIN CATCH
      IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION;
      SET @failure = ERROR_MESSAGE();
      IF @token IS NOT NULL
        UPDATE [tidemark_runs]
        SET status = N'failed',
          error_message = @failure,
          timings = @timings,
          duration_ms = DATEDIFF_BIG(millisecond, CAST(started_at AS datetime2(3)), SYSUTCDATETIME())
        WHERE table_name = @table_name AND target_table = @target_table AND run_id = @run_id AND token = @token
          AND status = 'running';
      EXEC sp_releaseapplock @Resource = N'tidemark:"dw.sales"', @LockOwner = 'Session';
      THROW;
    END CATCH;

    -- Release the lock
    DROP TABLE IF EXISTS #tidemark_delta;
    EXEC sp_releaseapplock @Resource = N'tidemark:"dw.sales"', @LockOwner = 'Session';
  END;
END;
GO
