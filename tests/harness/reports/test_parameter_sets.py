def test_each_parameter_set_stands_beside_the_core_for_it_alone(add, cli, csv_rows, kem_record):
    kem = kem_record().kem

    def slower(command, factor):
        own = kem.cycles[command]
        return kem.cycles | {command: own.model_copy(update={"mean": factor * own.mean})}

    levels = {"ml-kem-512": slower("keygen", 1.5), "ml-kem-1024": slower("decaps", 1.25)}
    add("core", lut=4400, scheme="ml-kem-any", kem=kem.model_copy(update={"levels": levels}))
    add("core", lut=4000, scheme="ml-kem-1024")
    cli("report out")
    columns = "scheme", "cycles_ratio", "lut", "lut_ratio"
    assert [tuple(map(row.get, columns)) for row in csv_rows("out/levels.csv")] == [
        ("ml-kem-512", "", "4400", "1.1"),
        ("ml-kem-1024", "1.25", "4400", "1.1"),
    ]
    assert "the cycles are those of ml-kem-768" in csv_rows("out/kem.csv")[-1]["note"]
